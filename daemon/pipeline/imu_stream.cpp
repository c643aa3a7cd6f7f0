#include "daemon/pipeline/imu_stream.hpp"

namespace lidard {

RingSpec ImuStream::ring() {
  return {.kind = LIDARD_STREAM_IMU,
          .period = 5ms,
          .slot_count = 256,
          .frame_bytes = plan_frame(imu_sections, 1).frame_size()};
}

void ImuStream::imu(const ImuReading& reading) {
  const auto& [info, sample, model, run] = reading;
  const auto [x, y, z] = mount_.turn(to_doubles(sample.acceleration_g));
  const std::array<Vector3, imu_sections.size() - 1> rows{
      mount_.turn(to_doubles(sample.gyro_rad_s)),
      {x * standard_gravity, y * standard_gravity, z * standard_gravity},
      imu_position(model, mount_),
      mount_.origin()};
  const std::span<std::byte> frame = sink_->begin();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::memcpy(&frame[outline_.table[i].offset], to_floats(rows[i]).data(),
                outline_.table[i].bytes);
  }
  std::memcpy(&frame[outline_.table[rows.size()].offset], mount_.matrix().data(),
              outline_.table[rows.size()].bytes);
  outline_.header = to_header(info, imu_sections.size());
  sink_->publish(outline_);
  if (has_readers_) {
    vitals_->imu_latencies.add(utc_now() - info.received);
  }
}

}  // namespace lidard
