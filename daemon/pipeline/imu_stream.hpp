#pragma once

#include "daemon/assembly/feed_output.hpp"
#include "daemon/assembly/vitals.hpp"
#include "daemon/base/pose.hpp"
#include "daemon/pipeline/frame_sink.hpp"

namespace lidard {

/// Publishes each IMU sample as a frame, in SI units and on the same axes as the points.
class ImuStream final : public ImuOutput {
 public:
  /// All but the names and the order.
  static RingSpec ring();

  ImuStream(std::shared_ptr<RingSink> sink, const Pose& pose, std::shared_ptr<StreamVitals> vitals)
      : mount_(pose), vitals_(std::move(vitals)), sink_(std::move(sink)) {}

  void imu(const ImuReading& reading) override;
  bool look_for_readers() override {
    has_readers_ = sink_->has_readers();
    return has_readers_;
  }

 private:
  Outline outline_ = plan_frame(imu_sections, 1);
  Mount mount_;
  std::shared_ptr<StreamVitals> vitals_;
  std::shared_ptr<RingSink> sink_;
  bool has_readers_ = true;  ///< If not, samples wait on purpose, and their latency means nothing.
};

}  // namespace lidard
