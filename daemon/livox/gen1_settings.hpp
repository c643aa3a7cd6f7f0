#pragma once

#include "daemon/livox/gen1_control.hpp"
#include "daemon/livox/gen1_models.hpp"

namespace lidard::gen1 {

/// How the user wants a unit to run.
struct Settings {
  ReturnMode return_mode = ReturnMode::first;
  bool imu = true;
  bool standby = false;

  bool operator==(const Settings&) const = default;
};

struct Request {
  Command command;
  Bytes payload;
  std::string_view purpose;  ///< For messages, such as "the return mode".
};

struct SettingRequests {
  std::vector<Request> requests;
  std::vector<std::string> impossible;  ///< What was asked for and the model cannot do.
};

/// What to send on each connection. An unknown model gets every command.
SettingRequests requests_for(const Settings& settings, const Model* model);

}  // namespace lidard::gen1
