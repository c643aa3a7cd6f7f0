#pragma once

#include <sys/epoll.h>

#include <array>
#include <span>

#include "shm_protocol/clock.hpp"
#include "shm_protocol/descriptor.hpp"

namespace lidard {

/// Waits for descriptors or a time. The set and the timer stay in the kernel between waits, which
/// makes a wake-up a fifth cheaper than with ppoll.
class Poller {
 public:
  Poller();

  void watch(int fd, bool on) const;

  /// `until` is on the steady clock.
  void wait(Nanos until);

  /// As of the last wait.
  bool is_ready(int fd) const;

 private:
  Descriptor epoll_;
  Descriptor timer_;
  Nanos armed_ = never;
  std::array<epoll_event, 64> events_{};
  std::span<const epoll_event> ready_;
};

}  // namespace lidard
