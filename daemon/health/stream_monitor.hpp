#pragma once

#include "daemon/health/fault_summary.hpp"
#include "daemon/health/frame_watch.hpp"
#include "daemon/health/health.hpp"

namespace lidard {

/// Logs what goes wrong in a configured stream and not already in one of its sensors.
class StreamMonitor {
 public:
  /// Fills in the problems.
  void look(StreamHealth& health, Nanos now);

 private:
  Counts previous_{};
  bool lacks_gyro_ = false;
  FrameWatch frames_{Count::late};
  ProblemLog problem_log_;
  FaultSummary fault_summary_;
};

}  // namespace lidard
