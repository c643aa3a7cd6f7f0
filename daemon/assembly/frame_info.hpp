#pragma once

#include <lidard/frame.h>

#include <optional>

#include "shm_protocol/clock.hpp"

namespace lidard {

/// What the daemon knows of a frame on its way. The public header is made of this once, when the
/// frame is published; frame.h says what the fields mean.
struct FrameInfo {
  struct Image {
    Nanos offset;
    bool is_full_range;
  };

  Nanos start{};  ///< On the stream's clock.
  Nanos start_host{};
  Nanos received{};
  std::uint32_t points = 0;
  std::uint32_t filtered_points = 0;
  std::uint32_t datagrams = 0;
  std::uint32_t lost_datagrams = 0;
  std::uint32_t dropped_frames = 0;
  std::uint64_t total_datagrams = 0;
  std::uint32_t epoch = 0;
  bool is_new_epoch = false;
  bool is_partial = false;
  bool is_from_opencl = false;
  lidard_time_source time_source = LIDARD_TIME_UNSYNCED;
  lidard_time_sync time_sync = LIDARD_SYNC_NONE;
  std::uint32_t sensor_status = 0;
  std::uint64_t missing_sensors = 0;
  std::optional<std::uint32_t> deskew_offset_ns;
  std::optional<Image> image;
};

/// As when a sensor's window is covered.
inline bool is_nearly_all_empty(std::uint64_t real_returns, std::uint64_t all_returns) {
  return 50 * real_returns < all_returns;
}

/// A ring adds the sequence and the generation.
lidard_frame_header to_header(const FrameInfo& info, std::uint32_t section_count);

}  // namespace lidard
