#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "shm_protocol/clock.hpp"

namespace lidard {

/// A datagram's place in time.
struct Tick {
  Nanos stamp;
  Nanos duration;             ///< Nominal.
  std::uint32_t counter = 0;  ///< As in a Datagram.
};

/// Learns the real spacing of stamps. Where datagrams carry no counter, only stamps show a loss.
/// Real ones step 399.4 µs where 400 is nominal, so nominal steps would miscount any long gap.
class Cadence {
 public:
  /// Takes each datagram that is newer than all before it.
  void observe(Tick earlier, Tick later) {
    if (missing_by_stamps(earlier, later.stamp) != 0) {
      return;
    }
    const Nanos step = later.stamp - earlier.stamp;
    measured_ += step;
    nominal_ += earlier.duration;
    pace_ = std::clamp(to_seconds(measured_) / to_seconds(nominal_), 0.95, 1.05);
    shortfall_ = std::max(shortfall_, earlier.duration - step);
    if (++steps_ % 256 == 0) {
      old_shortfall_ = std::exchange(shortfall_, 0ns);
    }
    if (nominal_ > 60s) {
      measured_ /= 2;
      nominal_ /= 2;
    }
  }

  /// How many datagrams belong between the two. Where a counter has advanced, it can show that a
  /// pause was no loss. It may start again at any time, so it cannot show more than that.
  std::int64_t missing(Tick earlier, Tick later) const {
    const std::int64_t by_stamps = missing_by_stamps(earlier, later.stamp);
    const auto advance =
        static_cast<std::int32_t>(later.counter - earlier.counter);  // It may wrap.
    const bool has_advanced = advance > 0 && later.stamp - earlier.stamp < max_pause;
    return has_advanced ? std::min<std::int64_t>(by_stamps, advance - 1) : by_stamps;
  }

  std::int64_t missing_by_stamps(Tick earlier, Nanos stamp) const {
    const Nanos gap = stamp - earlier.stamp;
    if (gap < earlier.duration * 3 / 2) {
      return 0;
    }
    return std::llround(to_seconds(gap) / (to_seconds(earlier.duration) * pace_)) - 1;
  }

  /// The usual step after a datagram of this duration.
  Nanos step(Nanos duration) const { return from_seconds(to_seconds(duration) * pace_); }

  /// No step should be shorter than this.
  Nanos shortest_step(Nanos duration) const {
    return duration - (steps_ < 16 ? duration / 20 : 2 * std::max(shortfall_, old_shortfall_));
  }

 private:
  static constexpr Nanos max_pause = 50ms;

  Nanos measured_{};
  Nanos nominal_{};
  double pace_ = 1;
  Nanos shortfall_{};
  Nanos old_shortfall_{};
  std::uint64_t steps_ = 0;
};

}  // namespace lidard
