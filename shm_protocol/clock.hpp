#pragma once

#include <chrono>

namespace lidard {

using namespace std::chrono_literals;

/// A duration, or an instant as the time since its clock's zero.
using Nanos = std::chrono::nanoseconds;

inline constexpr Nanos never = Nanos::max();

inline Nanos steady_now() { return std::chrono::steady_clock::now().time_since_epoch(); }
inline Nanos utc_now() { return std::chrono::system_clock::now().time_since_epoch(); }

constexpr double to_seconds(Nanos time) { return std::chrono::duration<double>(time).count(); }

constexpr Nanos from_seconds(double seconds) {
  return std::chrono::round<Nanos>(std::chrono::duration<double>(seconds));
}

constexpr timespec to_timespec(Nanos time) { return {time / 1s, (time % 1s).count()}; }

}  // namespace lidard
