// Futexes between processes. Waiting needs only read access to the word.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdint>

#include "shm_protocol/clock.hpp"
#include "shm_protocol/descriptor.hpp"

namespace lidard {

/// Sleeps while `word` holds `seen`. False if a signal handler ran.
inline bool futex_wait(const std::atomic<std::uint32_t>& word, std::uint32_t seen, Nanos timeout) {
  const timespec limit = to_timespec(timeout);
  if (::syscall(SYS_futex, &word, FUTEX_WAIT, seen, &limit, nullptr, 0) == 0 || errno == EAGAIN ||
      errno == ETIMEDOUT) {
    return true;
  }
  if (errno != EINTR) {  // Trying again would spin.
    throw_errno("cannot wait on the ring's futex");
  }
  return false;
}

inline void futex_wake_all(std::atomic<std::uint32_t>& word) {
  ::syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace lidard
