#pragma once

#include <atomic>
#include <memory>

#include "daemon/net/receiver.hpp"

namespace lidard {

/// Tells systemd that the daemon is alive for as long as its own threads are. Sensor data plays no
/// part: a restart mends no cable.
class Watchdog {
 public:
  /// Does nothing unless systemd has asked for it.
  explicit Watchdog(Receiver& receiver);

  /// Call often, from the control thread.
  void tick(bool device_is_stuck, Nanos now);

 private:
  Receiver& receiver_;
  Nanos interval_{};
  Nanos next_{};
  std::shared_ptr<std::atomic<bool>> receiver_answered_ = std::make_shared<std::atomic<bool>>(true);
};

}  // namespace lidard
