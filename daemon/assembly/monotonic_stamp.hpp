#pragma once

#include <algorithm>

#include "daemon/sensor/datagram.hpp"

namespace lidard {

/// Keeps a series of host times from running back when an estimate improves. Only a step of the
/// host's clock, which begins an epoch, takes it back.
class MonotonicStamp {
 public:
  explicit MonotonicStamp(Nanos least_step) : least_step_(least_step) {}

  /// The time to publish in the place of `time`.
  Nanos next(Nanos time, bool is_new_epoch) {
    const bool has_stepped = is_new_epoch && time + min_host_step / 2 < last_;
    last_ = has_stepped ? time : std::max(time, last_ + least_step_);
    return last_;
  }

 private:
  Nanos least_step_;
  Nanos last_ = Nanos::min();
};

}  // namespace lidard
