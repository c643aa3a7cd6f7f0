#pragma once

#include "daemon/assembly/feed_output.hpp"
#include "daemon/assembly/vitals.hpp"
#include "daemon/pipeline/pose.hpp"
#include "shm_protocol/ring_writer.hpp"

namespace lidard {

/// Publishes each IMU sample as a frame, in SI units and on the same axes as the points.
class ImuStream final : public ImuOutput {
 public:
  /// Needs only the names and the order in `spec`.
  ImuStream(RingSpec spec, const Pose& pose, std::shared_ptr<Vitals> vitals);

  static std::size_t ring_bytes();
  bool has_its_name() const { return ring_.has_its_name(); }

  void imu(const ImuReading& reading) override;
  bool look_for_readers() override {
    has_readers_ = ring_.has_readers();
    return has_readers_;
  }

 private:
  Outline outline_ = plan_frame(imu_sections, 1);
  Mount mount_;
  std::shared_ptr<Vitals> vitals_;
  RingWriter ring_;
  bool has_readers_ = true;
};

}  // namespace lidard
