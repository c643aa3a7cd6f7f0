#pragma once

#include "daemon/drivers/livox/gen1_control.hpp"
#include "daemon/drivers/livox/settings.hpp"

namespace lidard::livox::gen1 {

struct Request {
  Command command;
  Bytes payload;
  std::string_view purpose;  ///< For messages, such as "the return mode".
};

/// What to send on each connection. An unknown model gets every command.
std::vector<Request> requests_for(const Settings& wanted, const LivoxModel* model);

}  // namespace lidard::livox::gen1
