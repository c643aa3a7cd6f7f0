#pragma once

#include <map>
#include <optional>
#include <span>

#include "daemon/base/address.hpp"
#include "shm_protocol/clock.hpp"

namespace lidard::livox {

/// A datagram from a file that does not say when it arrived.
struct Package {
  Ipv4 sender;
  Bytes payload;
  Nanos arrival{};
};

/// Makes up arrival times from the sensors' stamps, for a file that is cut into slices of time.
///
/// The order within a slice says nothing, since some writers group it by sensor. So a sensor's
/// clock is set in its first slice, by its last datagram there, and then keeps its own pace.
class FileClock {
 public:
  /// Sets the arrivals of the next slice, and sorts it by them.
  void place(std::span<Package> slice);

 private:
  struct UnitClock {
    Nanos offset;  ///< The file's time minus its own.
    Nanos last;    ///< The file's time of its last datagram.
    Nanos step{};  ///< From the datagram before that.
    std::uint64_t last_slice;
    bool is_unset;  ///< It is in its first slice, and not on the file's time by itself.
  };

  Nanos time_of(const Package& package);

  std::map<Ipv4, UnitClock> units_;
  std::optional<Nanos> now_;  ///< The end of the last slice.
  std::uint64_t slice_ = 0;
};

}  // namespace lidard::livox
