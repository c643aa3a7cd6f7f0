#pragma once

#include "daemon/livox/gen1_control.hpp"
#include "daemon/livox/models.hpp"

namespace lidard::gen1 {

/// How the user wants a unit to run.
struct Settings {
  ReturnMode return_mode = ReturnMode::first;
  bool imu = true;
  bool standby = false;
  bool standby_at_stop = false;
  bool send_utc = false;  ///< Once a second, for a unit that has a PPS wire.
  bool pose_from_unit = false;
  // Without a value, the unit keeps what it has.
  std::optional<bool> repetitive_scan;
  std::optional<bool> high_sensitivity;
  std::optional<bool> rain_and_fog;
  std::optional<bool> fan;

  bool operator==(const Settings&) const = default;
};

struct Request {
  Command command;
  Bytes payload;
  std::string_view purpose;  ///< For messages, such as "the return mode".
};

struct SettingRequests {
  std::vector<Request> requests;
  /// What was asked for and the model cannot do: the config key, and why.
  std::vector<std::pair<std::string_view, std::string>> impossible;
};

/// What to send on each connection. An unknown model gets every command.
SettingRequests requests_for(const Settings& settings, const Model* model);

}  // namespace lidard::gen1
