#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

#include "daemon/sensor/datagram.hpp"

namespace lidard {

enum class Count {
  datagrams,  ///< Of points, in frames; dropped ones too.
  imu_samples,
  frames,
  points,
  returns,       ///< In those frames, empty ones included.
  filtered,      ///< Real returns that a stream's filters dropped.
  not_deskewed,  ///< Frames.
  with_image,    ///< Frames.
  sensor_clock_steps,
  host_clock_steps,
  // From here on, each counts something wrong.
  lost,  ///< Missing from frames, wherever they went.
  late,
  duplicate,
  stray,    ///< The stamp fits neither the sensor's clock nor a new one.
  surplus,  ///< More than the model can send in a frame.
  socket_overflow,
  stranger,
  dropped_frames,
  bad_control,
  too_short,  // In the order of Reject.
  unknown_version,
  unknown_type,
  wrong_length,
  bad_stamp,
  bad_crc,
  end
};

using Counts = std::array<std::uint64_t, std::to_underlying(Count::end)>;

/// What became of a sensor's or a port's datagrams. Any thread may add and read.
class Counters {
 public:
  void add(Count count, std::uint64_t amount = 1) {
    values_[std::to_underlying(count)].fetch_add(amount, std::memory_order_relaxed);
  }

  void add(Reject reject) {
    add(static_cast<Count>(std::to_underlying(Count::too_short) + std::to_underlying(reject)));
  }

  std::uint64_t operator[](Count count) const {
    return values_[std::to_underlying(count)].load(std::memory_order_relaxed);
  }

  Counts snapshot() const;

 private:
  std::array<std::atomic<std::uint64_t>, std::tuple_size_v<Counts>> values_{};
};

std::string_view name_of(Count count);

/// Such as "lost=3 wrong_length=1": each count from `first` on that has grown since `before`.
std::string describe_growth(const Counts& now, const Counts& before = {},
                            Count first = Count::datagrams);

}  // namespace lidard
