#include "daemon/service/watchdog.hpp"

#include <systemd/sd-daemon.h>

namespace lidard {

Watchdog::Watchdog(Receiver& receiver) : receiver_(receiver) {
  std::uint64_t limit_us = 0;
  if (::sd_watchdog_enabled(0, &limit_us) > 0) {
    interval_ = std::chrono::microseconds(limit_us / 5);
  }
}

void Watchdog::tick(bool device_is_stuck, Nanos now) {
  if (interval_ == 0ns || now < next_ || device_is_stuck || !receiver_answered_->exchange(false)) {
    return;
  }
  ::sd_notify(0, "WATCHDOG=1");
  next_ = now + interval_;
  receiver_.post([answered = receiver_answered_] { *answered = true; });
}

}  // namespace lidard
