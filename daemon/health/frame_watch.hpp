#pragma once

#include <boost/circular_buffer.hpp>

#include "daemon/assembly/vitals.hpp"
#include "daemon/base/problem_log.hpp"

namespace lidard {

/// Finds what keeps any point stream from making its frames: a sensor's own, or a [[stream]].
class FrameWatch {
 public:
  /// Call it a few times a second.
  void look(const StreamVitals& vitals, std::vector<Problem>& problems, Nanos now);

 private:
  struct Snapshot {
    Nanos time;
    std::uint64_t frames, dropped;
  };

  boost::circular_buffer<Snapshot> seconds_{6};
};

}  // namespace lidard
