#pragma once

#include <memory>

#include "shm_protocol/stream_follower.hpp"

namespace lidard {

/// A descriptor that is readable while a reader has a frame to read. A futex cannot be polled, and
/// the daemon knows nothing of its readers, so a thread waits on the reader's behalf.
class Doorbell {
 public:
  explicit Doorbell(const StreamFollower& reader);
  Doorbell(const Doorbell&) = delete;
  Doorbell& operator=(const Doorbell&) = delete;
  /// Does not wait for the thread, which ends by itself.
  ~Doorbell();

  int fd() const;
  /// After each read.
  void update(const StreamFollower& reader);

 private:
  struct Shared;
  static void watch(const std::shared_ptr<Shared>& shared);

  std::shared_ptr<Shared> shared_;
  std::string stream_;
};

}  // namespace lidard
