#pragma once

#include "daemon/assembly/vitals.hpp"
#include "daemon/health/loss_watch.hpp"

namespace lidard {

/// Finds what keeps any point stream from making whole frames: a sensor's own, or a [[stream]].
class FrameWatch {
 public:
  /// `missing` counts the datagrams that this stream lacks, and no other reports.
  explicit FrameWatch(Count missing) : missing_(missing) {}

  /// Call it a few times a second.
  void look(const StreamVitals& vitals, std::vector<Problem>& problems, Nanos now);

 private:
  Count missing_;
  LossWatch losses_;
};

}  // namespace lidard
