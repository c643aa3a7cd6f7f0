#pragma once

#include "daemon/assembly/sensor_feed.hpp"
#include "daemon/pipeline/compute.hpp"
#include "daemon/pipeline/imu_stream.hpp"
#include "daemon/pipeline/pipeline.hpp"

namespace lidard {

struct StreamPlan {
  std::string instance;
  std::string name;
  std::uint32_t order = 0;  ///< Among the daemon's sensors.
  AssemblyRules rules;
  const gen1::Model* model = nullptr;  ///< Null sizes the ring for any.
  Pose pose;
  bool imu = true;
  bool wait_for_device = false;  ///< Instead of dropping frames; for data that can wait.
};

FrameLimits frame_limits(const gen1::Model* model, Nanos period);

/// A sensor's two rings, and the work between its feed and them. It must be owned by a shared_ptr,
/// which its tasks on `compute` share.
class SensorStreams final : public FeedOutput, public std::enable_shared_from_this<SensorStreams> {
 public:
  SensorStreams(const StreamPlan& plan, Compute& compute, std::shared_ptr<Vitals> vitals);

  static std::size_t ring_bytes(const StreamPlan& plan);

  /// Pins memory for the device now, so that the first frames need not.
  void prepare_device();

  BatchPool& pool() override { return pool_; }
  void frame(BatchPool::Handle batch) override;
  void imu(const lidard_frame_header& header, const gen1::ImuSample& sample) override;
  void progress(Batch& batch, bool about_to_close) override;
  Nanos notice() const override;

  /// For any thread.
  bool has_imu() const { return imu_.has_value(); }
  bool have_their_names() const { return ring_.has_its_name() && (!imu_ || imu_->has_its_name()); }

 private:
  template <class Work>
  void on_device(const Work& work);
  void publish(const Batch& batch);

  StreamPlan plan_;
  FrameLimits limits_;
  Compute& compute_;
  std::shared_ptr<Vitals> vitals_;
  BatchPool pool_;
  RingWriter ring_;
  std::optional<ImuStream> imu_;

  // Of the thread that runs the device.
  std::unique_ptr<Pipeline> pipeline_;
  const Device* pipeline_device_ = nullptr;

  // Of the feed's thread.
  bool warmed_ = false;
  lidard_frame_header dropped_{};  ///< What the frames since the last submitted one had to report.

  std::atomic<int> waiting_ = 0;
};

}  // namespace lidard
