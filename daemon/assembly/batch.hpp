#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>

#include "daemon/livox/models.hpp"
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

/// From a sensor's time to a stream's, as well as it was known at `stamp`.
struct ClockMap {
  Nanos stamp{};
  Nanos shift{};
  double drift = 0;  ///< Seconds that the stream's clock gains in one of the sensor's.

  Nanos operator()(Nanos time) const {
    return time + shift + from_seconds(to_seconds(time - stamp) * drift);
  }
};

/// Where a closed batch belongs in its stream.
struct Placement {
  std::int64_t index = 0;  ///< Of its period on the stream's clock.
  Nanos end{};             ///< Of that period, on the sensor's.
  ClockMap clock;
  std::uint32_t run =
      0;              ///< Changes at any step of the sensor's clock, even one that makes no epoch.
  Arrival arrival{};  ///< Of the sensor's newest datagram.
  const Model* model = nullptr;  ///< If known.
};

/// Empty ones included.
inline std::uint32_t returns_in(std::span<const kernel::Slot> slots) {
  return std::transform_reduce(slots.begin(), slots.end(), 0U, std::plus(),
                               std::mem_fn(&kernel::Slot::records));
}

/// One frame's datagrams as kernels read them: a table of slots in time order, then the samples at
/// a fixed stride in the order they came. A datagram that comes late moves only table entries.
class Batch {
 public:
  /// A batch's first slots. Another thread may use it while the batch grows, if they are settled.
  struct Front {
    std::span<std::byte> memory;
    std::size_t used_bytes;
    std::span<const kernel::Slot> slots;
    Generation generation;
  };

  explicit Batch(FrameLimits limits);

  /// Where the datagram went in the table, or nothing if the batch is full.
  std::optional<std::uint32_t> insert(const Datagram& datagram, std::uint32_t time_ns);

  std::span<const kernel::Slot> slots() const { return {pages_.at<kernel::Slot>(0), count_}; }
  Generation generation() const { return generation_; }
  std::uint32_t returns() const { return returns_; }

  /// Once the batch has closed.
  Nanos stamp_of(const kernel::Slot& slot) const {
    return Nanos(header.start_sensor_ns + (slot.time_ns - slots().front().time_ns));
  }

  std::span<std::byte> memory() const { return pages_.bytes(); }
  std::size_t used_bytes() const { return samples_at_ + stored_ * stride; }

  Front front(std::size_t count) const {
    return {memory(), used_bytes(), slots().first(count), generation_};
  }

  /// Once every slot is collated, lets the next samples take the same, still cached, memory.
  void forget_samples() { stored_ = 0; }

  /// How many slots at the front are final: nothing can still come before or between them.
  std::uint32_t settled = 0;

  // All that is known without decoding; filled in when the frame closes.
  lidard_frame_header header{};
  Placement placement;

 private:
  friend class BatchPool;
  static constexpr std::size_t stride = max_sample_bytes + kernel::sample_slack;

  FrameLimits limits_;
  std::size_t samples_at_;
  Pages pages_;
  Generation generation_ = Generation::first;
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

  /// Starts with as many batches as are in use when all goes well.
  explicit BatchPool(FrameLimits limits);

  /// An empty batch; the first free one, so that the others' pages stay untouched. The pool grows
  /// if none is free: each holder of batches has its own bound.
  Handle take();

  const std::deque<Batch>& batches() const { return batches_; }

 private:
  FrameLimits limits_;
  std::deque<Batch> batches_;
};

}  // namespace lidard
