#include "daemon/pipeline/imu_stream.hpp"

namespace lidard {
namespace {

RingSpec imu_ring(RingSpec spec, const Outline& outline) {
  spec.kind = LIDARD_STREAM_IMU;
  spec.period = 5ms;
  spec.slot_count = 256;
  spec.frame_bytes = outline.frame_size();
  return spec;
}

}  // namespace

ImuStream::ImuStream(RingSpec spec, const Pose& pose, std::shared_ptr<Vitals> vitals)
    : mount_(pose), vitals_(std::move(vitals)), ring_(imu_ring(std::move(spec), outline_)) {}

std::size_t ImuStream::ring_bytes() {
  return imu_ring({}, plan_frame(imu_sections, 1)).segment_bytes();
}

void ImuStream::imu(const ImuReading& reading) {
  const auto& [header, sample, model, run] = reading;
  const auto [x, y, z] = mount_.turn(to_doubles(sample.acceleration_g));
  const std::array<Vector3, imu_sections.size() - 1> rows{
      mount_.turn(to_doubles(sample.gyro_rad_s)),
      {x * standard_gravity, y * standard_gravity, z * standard_gravity},
      mount_.imu_position(model),
      mount_.origin()};
  const std::span<std::byte> frame = ring_.begin();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::memcpy(&frame[outline_.table[i].offset], to_floats(rows[i]).data(),
                outline_.table[i].bytes);
  }
  std::memcpy(&frame[outline_.table[rows.size()].offset], mount_.matrix().data(),
              outline_.table[rows.size()].bytes);
  outline_.header = header;
  outline_.header.section_count = imu_sections.size();
  ring_.publish(outline_);
  if (has_readers_) {
    vitals_->imu_latencies.add(utc_now() - Nanos(header.received_host_ns));
  }
}

}  // namespace lidard
