#include "daemon/assembly/frame_info.hpp"

namespace lidard {

lidard_frame_header to_header(const FrameInfo& info, std::uint32_t section_count) {
  const auto flag = [](bool is_set, std::uint32_t bit) { return is_set ? bit : 0; };
  const FrameInfo::Image image = info.image.value_or(FrameInfo::Image{});
  return {.start_sensor_ns = info.start.count(),
          .start_host_ns = info.start_host.count(),
          .received_host_ns = info.received.count(),
          .points = info.points,
          .datagrams = info.datagrams,
          .lost_datagrams = info.lost_datagrams,
          .dropped_frames = info.dropped_frames,
          .epoch = info.epoch,
          .flags = flag(info.is_new_epoch, LIDARD_FRAME_NEW_EPOCH) |
                   flag(info.is_partial, LIDARD_FRAME_PARTIAL) |
                   flag(info.is_from_opencl, LIDARD_FRAME_OPENCL) |
                   flag(info.deskew_offset_ns.has_value(), LIDARD_FRAME_DESKEWED) |
                   flag(info.image.has_value(), LIDARD_FRAME_HAS_IMAGE) |
                   flag(image.is_full_range, LIDARD_FRAME_FULL_RANGE),
          .time_source = info.time_source,
          .sensor_status = info.sensor_status,
          .section_count = section_count,
          .time_sync = info.time_sync,
          .missing_sensors = info.missing_sensors,
          .filtered_points = info.filtered_points,
          .deskew_offset_ns = info.deskew_offset_ns.value_or(0),
          .image_offset_ns = image.offset.count(),
          .total_datagrams = info.total_datagrams};
}

}  // namespace lidard
