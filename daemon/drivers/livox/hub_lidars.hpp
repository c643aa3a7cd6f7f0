#pragma once

#include <deque>

#include "daemon/drivers/livox/hub_control.hpp"

namespace lidard::livox::gen1 {

/// Keeps track of the LiDARs on a connected Hub, and keeps each as its settings ask. Like a
/// Session, which serves the Hub itself, it has no socket and no clock.
class HubLidars {
 public:
  struct Lidar {
    std::uint8_t device_type = 0;
    std::uint8_t slot = 0, head = 0;
    std::string firmware;
    std::optional<WorkState> work_state;
    std::uint32_t status = 0;
    std::optional<Extrinsics> pose;
    std::optional<Settings> wanted;  ///< Nothing if it is not ours.
    bool is_configured = false;
    Nanos mode_due{};

    const LivoxModel* model() const { return model_of_code(device_type, Generation::first); }
  };
  struct Output {
    std::vector<ControlFrame> frames;
    std::vector<std::pair<std::string, std::string>> warnings;  ///< A serial, and the text.
  };

  void connected(Nanos now);
  void disconnected();
  void want(const std::string& serial, const std::optional<Settings>& settings);
  void received(const ControlFrame& frame, Nanos now);
  /// Puts those in standby that should be at a stop. Send it until the Hub has been left.
  std::optional<ControlFrame> farewell() const;

  Output poll(Nanos now);
  Nanos next_poll() const { return due_; }

  /// By serial.
  const std::map<std::string, Lidar>& lidars() const { return lidars_; }

 private:
  struct Errand {
    Request request;
    std::string serial;  ///< Of the LiDAR whose setting it is.
  };

  void take_list(ByteSpan answer);
  void take_states(ByteSpan answer, Nanos now);
  void take_poses(ByteSpan answer);
  void pass_on(const Request& request, const std::string& serial);
  void warn_once(const std::string& serial, const std::string& text);
  void finish_errand(Nanos now);

  std::map<std::string, Lidar> lidars_;
  std::deque<Errand> errands_;  ///< The first is under way.
  std::uint16_t sequence_ = 0;
  int tries_ = 0;
  Nanos due_ = never;
  Output output_;
  std::vector<std::pair<std::string, std::string>> warned_;
};

}  // namespace lidard::livox::gen1
