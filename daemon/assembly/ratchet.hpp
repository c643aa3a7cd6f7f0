#pragma once

#include <algorithm>

#include "daemon/livox/datagram.hpp"

namespace lidard {

/// Keeps a series of host times from running back when an estimate improves. Only a step of the
/// host's clock, which begins an epoch, takes it back.
class Ratchet {
 public:
  explicit Ratchet(Nanos least_step) : least_step_(least_step) {}

  /// Changes the header's start_host_ns.
  void hold(lidard_frame_header& header) {
    const Nanos time(header.start_host_ns);
    const bool has_stepped =
        (header.flags & LIDARD_FRAME_NEW_EPOCH) != 0 && time + min_host_step / 2 < last_;
    last_ = has_stepped ? time : std::max(time, last_ + least_step_);
    header.start_host_ns = last_.count();
  }

 private:
  Nanos least_step_;
  Nanos last_ = Nanos::min();
};

}  // namespace lidard
