#pragma once

#include "daemon/capture/replay.hpp"
#include "daemon/config/config.hpp"

namespace lidard {

struct DaemonPlan {
  std::string instance;
  std::function<Config()> read_config;  ///< Called at the start and at each SIGHUP.
  std::optional<ReplayPlan> replay;
  /// The recording is what the command was run for, so a gap in it is a failure.
  bool must_record_all = false;
};

/// Runs until a signal comes or the replay ends. Throws if it cannot start, or if its output is
/// incomplete.
void run_daemon(const DaemonPlan& plan);

}  // namespace lidard
