#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>

#include "daemon/livox/datagram.hpp"
#include "kernels/pages.hpp"

namespace lidard {

/// The most that one frame may hold.
struct FrameLimits {
  std::uint32_t datagrams;
  std::uint32_t returns;

  /// With room for a sensor that runs a little fast, and for datagrams on both boundaries.
  static FrameLimits for_rates(std::uint32_t datagrams_per_s, std::uint32_t returns_per_s,
                               Nanos period);
};

/// One frame's datagrams as kernels read them: a table of slots in time order, then the samples at
/// a fixed stride in the order they came. A datagram that comes late moves only table entries.
class Batch {
 public:
  explicit Batch(FrameLimits limits);

  /// Where the datagram went in the table, or nothing if the batch is full.
  std::optional<std::uint32_t> insert(const Datagram& datagram, std::uint32_t time_ns);

  std::span<const kernel::Slot> slots() const { return {pages_.at<kernel::Slot>(0), count_}; }
  std::uint32_t returns() const { return returns_; }

  std::span<std::byte> memory() const { return pages_.bytes(); }
  std::size_t used_bytes() const { return samples_at_ + stored_ * max_sample_bytes; }

  /// Once every slot is collated, lets the next samples take the same, still cached, memory.
  void forget_samples() { stored_ = 0; }

  /// How many slots at the front are final: nothing can still come before or between them.
  std::uint32_t settled = 0;

  /// All that is known without decoding; filled in when the frame closes.
  lidard_frame_header header{};

 private:
  friend class BatchPool;

  FrameLimits limits_;
  std::size_t samples_at_;
  Pages pages_;
  std::uint32_t count_ = 0;
  std::uint32_t stored_ = 0;
  std::uint32_t returns_ = 0;
  std::atomic<bool> taken_ = false;
};

/// One thread takes batches; any thread gives them back, by dropping the handle.
class BatchPool {
 public:
  struct GiveBack {
    void operator()(Batch* batch) const { batch->taken_.store(false, std::memory_order_release); }
  };
  using Handle = std::unique_ptr<Batch, GiveBack>;

  BatchPool(std::size_t count, FrameLimits limits);

  /// An empty batch; the first free one, so that the others' pages stay untouched. Throws
  /// std::logic_error if none is free: the owner sizes the pool for all who hold batches.
  Handle take();

  const std::deque<Batch>& batches() const { return batches_; }

 private:
  std::deque<Batch> batches_;
};

}  // namespace lidard
