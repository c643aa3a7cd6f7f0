#include "daemon/pipeline/imu_stream.hpp"

namespace lidard {
namespace {

constexpr float standard_gravity = 9.80665F;

RingSpec imu_ring(RingSpec spec, const Outline& outline) {
  spec.kind = LIDARD_STREAM_IMU;
  spec.period = 5ms;
  spec.slot_count = 256;
  spec.frame_bytes = outline.frame_size();
  return spec;
}

void write_turned(const Pose::Axes& axes, const std::array<float, 3>& v, float scale,
                  std::byte* out) {
  std::array<float, 3> turned{};
  for (std::size_t i = 0; i < 3; ++i) {
    turned[i] = (axes[0][i] * v[0] + axes[1][i] * v[1] + axes[2][i] * v[2]) * scale;
  }
  std::memcpy(out, turned.data(), sizeof(turned));
}

}  // namespace

ImuStream::ImuStream(RingSpec spec, const Pose& pose)
    : axes_(pose.axes()), ring_(imu_ring(std::move(spec), outline_)) {}

std::size_t ImuStream::ring_bytes() {
  return imu_ring({}, plan_frame(imu_sections, 1)).segment_bytes();
}

void ImuStream::publish(const lidard_frame_header& header, const gen1::ImuSample& sample) {
  std::byte* frame = ring_.begin().data();
  write_turned(axes_, sample.gyro_rad_s, 1, frame + outline_.table[0].offset);
  write_turned(axes_, sample.acceleration_g, standard_gravity, frame + outline_.table[1].offset);
  outline_.header = header;
  outline_.header.section_count = imu_sections.size();
  ring_.publish(outline_);
}

}  // namespace lidard
