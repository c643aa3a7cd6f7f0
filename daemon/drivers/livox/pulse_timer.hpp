#pragma once

#include <optional>

#include "shm_protocol/clock.hpp"

namespace lidard::livox {

/// Says when to tell a unit with a PPS wire the time. The unit takes it as that of the pulse just
/// past, if it comes 10 to 430 ms after that pulse. So it is never sent again, and never late.
class PulseTimer {
 public:
  /// The host's UTC minus the time that `poll` gets.
  void set_utc_offset(Nanos offset) { utc_offset_ = offset; }
  Nanos next_poll() const { return next_; }

  /// The UTC of the pulse, if it is to be sent now.
  std::optional<Nanos> poll(Nanos now) {
    if (now < next_) {
      return std::nullopt;
    }
    const Nanos utc = now + utc_offset_;
    const Nanos into_second = utc % 1s;
    next_ = now - into_second + (into_second < 100ms ? 200ms : 1200ms);
    return into_second >= 100ms && into_second < 400ms ? std::optional(utc - into_second)
                                                       : std::nullopt;
  }

 private:
  Nanos utc_offset_{};
  Nanos next_{};
};

}  // namespace lidard::livox
