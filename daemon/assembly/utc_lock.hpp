#pragma once

#include <lidard/frame.h>

#include <algorithm>

#include "shm_protocol/clock.hpp"

namespace lidard {

/// Judges a clock that claims to be synced. One that really follows the host's differs from UTC by
/// whole seconds (0, or 37 for a master that counts TAI) and by the network's least delay. While
/// that holds, its stamps are better than any estimate from arrivals.
class UtcLock {
 public:
  /// `measured` is the UTC that arrivals suggest for a stamp, minus that stamp.
  void observe(lidard_time_source source, Nanos measured) {
    whole_seconds_ = std::chrono::round<std::chrono::seconds>(measured);
    const Nanos delay = measured - whole_seconds_;
    if (source == LIDARD_TIME_UNSYNCED) {
      state_ = LIDARD_SYNC_NONE;
    } else if (delay < -max_early || delay > std::min(max_delay, least_delay_ + max_wander)) {
      state_ = LIDARD_SYNC_DISAGREES;
    } else {
      state_ = LIDARD_SYNC_LOCKED;
      least_delay_ = std::min(least_delay_, std::max(delay, 0ns));
    }
  }

  lidard_time_sync state() const { return state_; }

  /// UTC minus the stamp, while locked.
  Nanos offset() const { return whole_seconds_; }

 private:
  static constexpr Nanos max_early = 100us;
  static constexpr Nanos max_delay = 1500us;  // A real Tele-15's fastest datagrams take 0.3 ms.
  static constexpr Nanos max_wander = 300us;  // Which bounds the error when a master stops.

  lidard_time_sync state_ = LIDARD_SYNC_NONE;
  Nanos whole_seconds_{};
  Nanos least_delay_ = max_delay;
};

}  // namespace lidard
