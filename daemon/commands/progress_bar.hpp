#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "shm_protocol/clock.hpp"

namespace lidard {

/// On stderr, if that is a terminal and the work takes more than a moment.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(double fraction, std::uint64_t frames) {
    const Nanos now = steady_now();
    if (!enabled_ || now < next_ || fraction <= 0) {
      return;
    }
    next_ = now + 100ms;
    shown_ = true;
    constexpr int width = 30;
    fmt::print(stderr, "\r[{:<{}}] {:3.0f}%  {} frames  {:.0f} s left\033[K",
               std::string(static_cast<std::size_t>(std::min(fraction, 1.0) * width), '#'), width,
               fraction * 100, frames, to_seconds(now - started_) * (1 - fraction) / fraction);
  }

  /// Makes room for a message.
  void clear() {
    if (std::exchange(shown_, false)) {
      std::fputs("\r\033[K", stderr);
    }
  }

 private:
  bool enabled_ = ::isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
  Nanos started_ = steady_now();
  Nanos next_ = started_ + 300ms;
};

}  // namespace lidard
