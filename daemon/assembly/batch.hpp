#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <vector>

#include "daemon/assembly/frame_info.hpp"
#include "daemon/sensor/datagram.hpp"
#include "daemon/sensor/model.hpp"
#include "kernels/pages.hpp"

namespace lidard {

/// The most that one frame may hold.
struct FrameLimits {
  std::uint32_t datagrams;
  std::uint32_t returns;

  /// With room for a sensor that runs a little fast, and for datagrams on both boundaries.
  static FrameLimits of(const SensorLimits& sensor, Nanos period);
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

  /// Changes at any step of the sensor's clock, even one that makes no epoch.
  std::uint32_t run = 0;

  Arrival arrival{};                    ///< Of the sensor's newest datagram.
  const Model* model = nullptr;         ///< If known.
  const Model* likely_model = nullptr;  ///< That, or else what its data suggests.
};

/// Empty ones included.
inline std::uint32_t returns_in(std::span<const kernel::Row> rows) {
  return std::transform_reduce(rows.begin(), rows.end(), 0U, std::plus(),
                               std::mem_fn(&kernel::Row::records));
}

/// One frame's datagrams as kernels read them: a table of rows in time order, then the samples,
/// packed in the order in which they came. A datagram that comes late moves only table entries.
class Batch {
 public:
  /// A datagram in the batch.
  struct Entry {
    std::uint32_t time_ns;  ///< As in its rows.
    std::uint32_t counter;
    std::uint32_t duration_ns;
    std::uint32_t last_firing_ns;
    std::uint32_t first_row, end_row;
  };

  /// A batch's first rows. Another thread may use it while the batch grows, if they are settled.
  struct Front {
    std::shared_ptr<const Pages> memory;
    std::size_t used_bytes;
    std::span<const kernel::Row> rows;
    const Decoding* decoding;
  };

  Batch(const SensorLimits& sensor, Nanos period);

  /// The datagram's place among the entries, or nothing if the batch is full.
  std::optional<std::uint32_t> insert(const Datagram& datagram, std::uint32_t time_ns);

  /// In time order.
  std::span<const Entry> entries() const { return entries_; }
  std::span<const kernel::Row> rows() const { return {pages_->at<kernel::Row>(0), rows_}; }
  std::uint32_t returns() const { return returns_; }
  const Decoding& decoding() const { return *decoding_; }

  /// Once the batch has closed.
  Nanos stamp_of(const Entry& entry) const {
    return info.start + Nanos(entry.time_ns - entries_.front().time_ns);
  }

  /// A device that has pinned it keeps it alive.
  const std::shared_ptr<const Pages>& memory() const { return pages_; }
  std::size_t used_bytes() const { return used_bytes_; }

  /// The rows of that many datagrams.
  Front front(std::size_t count) const {
    return {pages_, used_bytes_, rows().first(count == 0 ? 0 : entries_[count - 1].end_row),
            decoding_};
  }

  /// Once every row is collated, lets the next samples take the same, still cached, memory.
  void forget_samples() { used_bytes_ = samples_at_; }

  /// How many entries at the front are final: nothing can still come before or between them.
  std::uint32_t settled = 0;

  // All that is known without decoding; filled in when the frame closes.
  FrameInfo info;
  Placement placement;

 private:
  friend class BatchPool;

  void clear();

  FrameLimits limits_;
  std::size_t max_rows_;
  std::size_t samples_at_;
  std::shared_ptr<const Pages> pages_;
  std::vector<Entry> entries_;
  const Decoding* decoding_ = nullptr;
  std::uint32_t rows_ = 0;
  std::uint32_t returns_ = 0;
  std::size_t used_bytes_ = 0;
  std::atomic<bool> taken_ = false;
  std::uint64_t last_turn_ = 0;  ///< The pool's, when it was last taken.
};

/// One thread takes batches; any thread gives them back, by dropping the handle.
class BatchPool {
 public:
  struct GiveBack {
    void operator()(Batch* batch) const { batch->taken_.store(false, std::memory_order_release); }
  };

  using Handle = std::unique_ptr<Batch, GiveBack>;

  /// Starts with as many batches as are in use when all goes well.
  BatchPool(const SensorLimits& sensor, Nanos period);

  /// An empty batch; the first free one, so that the others' pages stay untouched. The pool grows
  /// if none is free, since each holder of batches has its own bound. It shrinks again when the
  /// extra ones go unused.
  Handle take();

  const std::vector<std::unique_ptr<Batch>>& batches() const { return batches_; }

 private:
  SensorLimits sensor_;
  Nanos period_;
  std::vector<std::unique_ptr<Batch>> batches_;
  std::uint64_t turn_ = 0;
};

}  // namespace lidard
