// All of the ring's lock-free code. The step numbers are those of docs/ring-protocol.md.
#pragma once

#include <algorithm>
#include <span>

#include "shm_protocol/layout.hpp"

namespace lidard {

struct RealFence {
  static void fence(std::memory_order order) { std::atomic_thread_fence(order); }
};

/// The parameters let a model checker run these very steps on atomics of its own.
template <class Header, class Lock, class Fence = RealFence>
class RingSteps {
 public:
  RingSteps(Header& header, std::span<Lock> locks) : header_(&header), locks_(locks) {}

  void begin_write(std::uint64_t sequence) const {
    lock(sequence).store(writing_mark(sequence), std::memory_order_relaxed);  // W1
    // W2. Pairs with the fence of R5: who sees any new byte also sees the mark.
    Fence::fence(std::memory_order_release);
  }

  /// A FUTEX_WAKE must follow this and `close`.
  void end_write(std::uint64_t sequence) const {
    lock(sequence).store(complete_mark(sequence), std::memory_order_release);  // W4, pairs with R3
    header_->published.store(sequence + 1, std::memory_order_release);         // W5, pairs with R2
    header_->wake.fetch_add(1, std::memory_order_release);                     // W6, pairs with R1
  }

  void close() const {
    // Pairs with `is_closed`: who sees this also sees the last frame.
    header_->closed.store(1, std::memory_order_release);
    header_->wake.fetch_add(1, std::memory_order_release);  // W6
  }

  /// Read this before `published`, and pass it to FUTEX_WAIT.
  std::uint32_t wake_count() const {
    return header_->wake.load(std::memory_order_acquire);  // R1, pairs with W6
  }

  std::uint64_t published() const {
    return header_->published.load(std::memory_order_acquire);  // R2, pairs with W5
  }

  bool is_closed() const { return header_->closed.load(std::memory_order_acquire) != 0; }

  /// Whether the frame is in its slot.
  bool begin_read(std::uint64_t sequence) const {
    // R3, pairs with W4.
    return lock(sequence).load(std::memory_order_acquire) == complete_mark(sequence);
  }

  /// Whether all that was read since `begin_read` belongs to that frame.
  bool is_intact(std::uint64_t sequence) const {
    // R5, pairs with W2: the reads of the data cannot move below the load of the mark.
    Fence::fence(std::memory_order_acquire);
    return lock(sequence).load(std::memory_order_relaxed) == complete_mark(sequence);
  }

 private:
  Lock& lock(std::uint64_t sequence) const { return locks_[sequence % locks_.size()]; }

  Header* header_;
  std::span<Lock> locks_;
};

/// A reader's place among the frames.
struct RingPlace {
  /// The oldest unread frame of the newest `kept`. It counts as missed until it is delivered.
  std::uint64_t take(std::uint64_t published, std::uint64_t kept) {
    const std::uint64_t sequence = std::max(next, published - std::min(published, kept));
    missed += sequence - next + 1;
    next = sequence + 1;
    return sequence;
  }

  std::uint64_t next = 0;
  std::uint64_t missed = 0;  ///< Since the last frame that was delivered.
};

}  // namespace lidard
