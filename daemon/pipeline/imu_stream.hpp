#pragma once

#include "daemon/livox/gen1_data.hpp"
#include "daemon/pipeline/pose.hpp"
#include "shm_protocol/ring_writer.hpp"

namespace lidard {

/// Publishes each IMU sample as a frame, in SI units and on the same axes as the points.
class ImuStream {
 public:
  /// Needs only the names and the order in `spec`.
  ImuStream(RingSpec spec, const Pose& pose);

  static std::size_t ring_bytes();
  bool has_its_name() const { return ring_.has_its_name(); }

  void publish(const lidard_frame_header& header, const gen1::ImuSample& sample);

 private:
  Outline outline_ = plan_frame(imu_sections, 1);
  Pose::Axes axes_;
  RingWriter ring_;
};

}  // namespace lidard
