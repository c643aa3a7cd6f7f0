#pragma once

#include "daemon/health/health.hpp"
#include "shm_protocol/ring_writer.hpp"

namespace lidard {

/// Shows the daemon's health: whole in shared memory, and as one line to systemd.
class HealthBoard {
 public:
  explicit HealthBoard(const std::string& instance);

  /// Once a second is enough, unless the summary has changed.
  void show(const Health& health, Nanos now);

  /// Makes the segment anew if it has been deleted.
  void restore();

 private:
  RingSpec spec_;
  std::unique_ptr<RingWriter> ring_;
  std::string summary_;
  Nanos next_ = Nanos::min();
};

}  // namespace lidard
