#pragma once

#include <deque>

#include "daemon/drivers/livox/gen2_control.hpp"
#include "daemon/drivers/livox/pulse_timer.hpp"
#include "daemon/drivers/livox/settings.hpp"

namespace lidard::livox::gen2 {

/// The host's side of the conversation with one unit. The protocol has no connection: this writes
/// the settings that differ, and then reads the unit's state to learn when to do so again. It has
/// no socket and no clock: tell it what happened, then call `poll` and send what that returns.
class Session {
 public:
  enum class State {
    searching,  ///< Waiting for an answer to a discovery.
    probing,    ///< Reading what the unit is, before anything in it is changed.
    configuring,
    waking,  ///< Waiting for the work state that the settings ask for.
    sampling,
    standby,
    leaving,
    closed
  };

  struct Ports {
    std::uint16_t data, control, imu;
  };

  /// The unit sends its points to another place than ours.
  struct Redirection {
    Endpoint destination;
    Nanos since;
    Nanos wait;     ///< Before it is taken back.
    bool was_ours;  ///< If not, it has never taken our address.
  };

  struct Output {
    std::vector<ControlFrame> frames;
    std::vector<std::string> warnings;
    std::optional<Extrinsics> extrinsics;  ///< Just read.
  };

  /// `model` is null for an unknown one, and `host` is where the unit is to send.
  Session(const LivoxModel* model, const Settings& settings, Ipv4 host, Ports ports)
      : model_(model), settings_(settings), host_(host), ports_(ports) {}

  void discovered(Nanos now);
  void received(const ControlFrame& frame, Nanos now);
  void data_arrived(Nanos when) { last_data_ = when; }
  void change(const Settings& settings, Nanos now);
  void leave(Nanos now);
  /// The host's UTC minus the time that the other calls get.
  void set_utc_offset(Nanos offset) { pulses_.set_utc_offset(offset); }

  Output poll(Nanos now);
  Nanos next_poll() const;

  State state() const { return state_; }
  bool is_connected() const { return state_ >= State::configuring && state_ <= State::standby; }
  bool tells_utc() const { return is_connected() && feasible().send_utc; }
  /// What keeps it from being set up, other than the network; else empty.
  std::string_view obstacle() const { return state_ == State::probing ? obstacle_ : ""; }
  const std::optional<Redirection>& redirection() const { return redirection_; }
  bool answers_without_data() const;

  /// As the unit last reported them.
  const Keys& values() const { return values_; }

 private:
  struct Request {
    Command command;
    Bytes payload;
    std::string_view purpose;  ///< Of a write, for messages.
  };

  /// Keys that are written together.
  struct Setting {
    Keys keys;
    std::string_view purpose;
  };

  void enter(State state, Nanos now);
  void write(const Setting& setting);
  std::vector<Setting> wanted_settings() const;
  bool unit_has(Key key, const Bytes& value) const;
  void write_differences();
  void read_what_is_due();
  Settings feasible() const { return Feasible(settings_, model_).settings; }
  Endpoint data_destination() const { return {feasible().multicast.value_or(host_), ports_.data}; }
  WorkState wanted_state() const {
    return settings_.standby ? WorkState::idle : WorkState::sampling;
  }
  void finish_request(Nanos now);
  void judge_probe(Nanos now);
  void judge_state(Nanos now);
  void judge_destination(Nanos now);
  void warn_once(const std::string& text);
  Nanos lost_at() const;

  const LivoxModel* model_;
  Settings settings_;
  Ipv4 host_;
  Ports ports_;
  State state_ = State::searching;
  std::deque<Request> requests_;  ///< The first is under way.
  std::uint16_t sequence_ = 1;
  int tries_ = 0;
  bool is_ours_ = false;       ///< We have written to it, and not lost it since.
  bool must_rewrite_ = false;  ///< A setting failed in a way that may pass.
  int rewrites_ = 0;
  std::optional<Redirection> redirection_;
  bool has_sent_to_us_ = false;
  std::string_view obstacle_;
  Nanos last_wait_{};  ///< Of the last redirection.
  Nanos taken_back_ = -24h;
  Nanos due_ = never;
  Nanos entered_{};
  Nanos last_heard_{};
  Nanos last_data_ = -24h;
  Keys values_;
  PulseTimer pulses_;
  Output output_;
  std::vector<std::string> warned_;
};

}  // namespace lidard::livox::gen2
