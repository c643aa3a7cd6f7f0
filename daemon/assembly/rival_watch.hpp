#pragma once

#include <array>
#include <utility>

#include "daemon/sensor/datagram.hpp"

namespace lidard {

/// Notices when two units send from one address. If their clocks differ, the stamps jump between
/// them again and again. If the clocks agree, each unit's stamps fall between the other's.
class RivalWatch {
 public:
  /// Takes each datagram that is no copy, once it is complete. `fits` is false for one that is
  /// not on the present clock. True while the signs keep coming.
  bool observe(const Datagram& datagram, bool fits) {
    const bool is_sign = fits ? falls_between(datagram) : fitted_ && returns_to_a_clock(datagram);
    fitted_ = fits;
    if (!is_sign) {
      return false;
    }
    const Nanos pause =
        datagram.arrival.steady - std::exchange(last_sign_, datagram.arrival.steady);
    signs_ = abs(pause) < max_pause ? signs_ + 1 : 1;
    return signs_ >= signs_for_certainty;
  }

 private:
  static constexpr Nanos max_pause = 300ms;  // A capture may hold each unit's datagrams in blocks.
  static constexpr Nanos max_jitter = 100ms;
  static constexpr std::uint64_t signs_for_certainty = 16;

  /// Whether this step and the last one together make the step of one unit.
  bool falls_between(const Datagram& datagram) {
    const Nanos step = datagram.stamp - std::exchange(last_stamp_, datagram.stamp);
    const Nanos before = std::exchange(last_step_, step);
    const Nanos duration = datagram.duration;
    return step > 0ns && before > 0ns && step < duration &&
           abs(step + before - duration) < duration / 20;
  }

  bool returns_to_a_clock(const Datagram& datagram) {
    const Nanos delay = datagram.arrival.steady - datagram.stamp;
    const bool is_known = std::ranges::any_of(delays_, [&](Nanos known) {
      return delay > known - max_jitter && delay < known + max_jitter;
    });
    if (!is_known) {
      delays_ = {delays_[1], delay};
    }
    return is_known;
  }

  bool fitted_ = false;
  Nanos last_stamp_{}, last_step_{};
  std::array<Nanos, 2>
      delays_{};  ///< Arrival minus stamp, on the last two clocks that did not fit.
  Nanos last_sign_{};
  std::uint64_t signs_ = 0;
};

}  // namespace lidard
