#pragma once

#include "daemon/base/address.hpp"
#include "daemon/drivers/livox/gen1_settings.hpp"
#include "daemon/drivers/livox/pulse_timer.hpp"

namespace lidard::livox::gen1 {

/// The host's side of the conversation with one unit. It has no socket and no clock: tell it what
/// happened, then call `poll` and send what that returns.
class Session {
 public:
  enum class State {
    searching,    ///< Waiting for an announcement.
    handshaking,  ///< Offering our ports.
    waking,       ///< Connected; waiting for the work state that the settings ask for.
    configuring,
    starting,  ///< Asking for samples.
    sampling,
    standby,  ///< As the settings ask.
    leaving,
    closed
  };

  struct Ports {
    std::uint16_t data, command, imu;
  };

  struct Route {
    Ipv4 sensor;
    Path path;

    bool operator==(const Route&) const = default;
  };

  struct Output {
    std::vector<ControlFrame> frames;  ///< For route().sensor.
    std::vector<std::string> warnings;
    std::optional<Extrinsics> extrinsics;  ///< Just read; apply it before sending the frames.
  };

  /// `model` is null for an unknown one.
  Session(const LivoxModel* model, const Settings& settings, Ports ports);

  void announced(Route route, Nanos now);
  void received(const ControlFrame& frame, Nanos now);
  void data_arrived(Nanos when) { last_data_ = when; }
  void change(const Settings& settings, Nanos now);
  void leave(Nanos now);

  /// The host's UTC minus the time that the other calls get.
  void set_utc_offset(Nanos offset) { pulses_.set_utc_offset(offset); }

  Output poll(Nanos now);
  Nanos next_poll() const;

  State state() const { return state_; }
  bool is_connected() const { return state_ >= State::waking && state_ <= State::standby; }
  Route route() const { return route_; }
  std::optional<WorkState> work_state() const { return work_state_; }
  std::uint32_t status() const { return status_; }
  bool answers_without_data() const;
  const std::string& firmware() const { return firmware_; }

 private:
  /// A request that is sent again, under one number, until it is answered or out of tries.
  struct Pending {
    Request request;
    std::uint16_t sequence;
    Nanos due;
    int tries = 0;
  };

  void enter(State state, Nanos now);
  void send(Request request, Nanos when);
  void answered(const Request& request, ByteSpan answer, Nanos now);
  void setting_answered(const Request& request, bool accepted, Nanos now);
  void pose_answered(const Request& request, ByteSpan answer, Nanos now);
  void ask_for_pose_again(const Request& request, Nanos now);
  void start_if_configured(Nanos now);
  void gave_up(const Request& request, Nanos now);
  void follow_work_state(WorkState reported, Nanos now);
  void check_timeouts(Nanos now);
  bool is_pending(Command command) const;
  void warn_of_the_impossible();
  void tell_utc(Nanos now, Output& output);
  Nanos unheard_at() const;
  Nanos lost_at() const;

  const LivoxModel* model_;
  Settings settings_;
  Ports ports_;
  State state_ = State::searching;
  Route route_{};
  std::vector<Pending> pending_;
  std::vector<std::string> warnings_;
  std::uint16_t sequence_ = 1;
  Nanos state_deadline_ = never;
  Nanos last_ack_{};
  Nanos handshake_began_{};
  std::optional<Ipv4> answered_from_;  ///< Where the last handshake was accepted.

  Nanos last_data_ = -24h;
  std::optional<Route> doubt_;  ///< An announcement that came while the unit seemed to be there.
  Nanos doubt_deadline_ = never;
  std::optional<WorkState> work_state_;
  std::string firmware_;
  std::uint32_t status_ = 0;
  Nanos sampling_since_{};
  PulseTimer pulses_;
  Bytes stored_parameters_;               ///< Written to the unit's flash in this connection.
  std::optional<Extrinsics> extrinsics_;  ///< Until `poll` gives it out.
  bool refusal_reported_ = false;
  bool pose_problem_reported_ = false;
};

}  // namespace lidard::livox::gen1
