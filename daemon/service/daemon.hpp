#pragma once

#include "daemon/capture/replay.hpp"
#include "daemon/service/config.hpp"

namespace lidard {

struct DaemonPlan {
  std::string instance;
  std::function<Config()> read_config;  ///< Called at the start and at each SIGHUP.
  std::optional<ReplayPlan> replay;
};

/// Runs until a signal comes or the replay ends. Throws if it cannot start.
void run_daemon(const DaemonPlan& plan);

}  // namespace lidard
