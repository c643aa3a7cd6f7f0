#pragma once

#include <optional>

#include "daemon/sensor/datagram.hpp"

namespace lidard {

/// Adds whole seconds to stamps that return to 0 at each pulse. Arrival times say how many, so it
/// stays right across reordering and outages, and for points and IMU samples alike.
class PpsCounter {
 public:
  Nanos unwrap(Nanos stamp, Nanos received) {
    if (last_) {
      const Nanos expected = last_->stamp + (received - last_->received);
      stamp += std::chrono::round<std::chrono::seconds>(expected - stamp);
    }
    last_ = {stamp, received};
    return stamp;
  }

 private:
  struct Last {
    Nanos stamp;
    Nanos received;
  };
  std::optional<Last> last_;
};

}  // namespace lidard
