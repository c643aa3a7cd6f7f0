#pragma once

#include "daemon/pipeline/sensor_streams.hpp"
#include "tests/support/cloud.hpp"

namespace lidard::test {

/// A sensor's feed and pipeline in simulated time, with the frames collected.
class TestFeed {
 public:
  /// What the host's UTC reads at simulated time 0.
  static constexpr Nanos utc_at_start = 1'800'000'000s;

  struct Options {
    const gen1::Model* model = nullptr;
    Pose pose;
    AssemblyRules rules;
  };

  TestFeed() : TestFeed(Options{}) {}
  explicit TestFeed(const Options& options, std::unique_ptr<Device> device = make_host_device())
      : output_(std::make_shared<Output>(options, std::move(device))),
        feed_(options.rules, options.model, output_, vitals_) {}

  /// Deadlines are met on the way, as the receive thread would meet them.
  void play(const Traffic& traffic) {
    for (const Sent& sent : traffic) {
      wait_until(sent.time);
      feed_.push(sent.bytes, {sent.time, utc_at_start + utc_step + sent.time});
      demand_ = feed_.advance(sent.time);
    }
  }

  void wait_until(Nanos time) {
    while (demand_.at <= time) {
      output_->now = demand_.at;
      demand_ = feed_.advance(demand_.at);
    }
    output_->now = time;
  }

  const Clouds& play_all(const Traffic& traffic) {
    play(traffic);
    feed_.finish();
    return frames();
  }

  const Clouds& frames() const { return output_->frames; }
  const std::vector<Nanos>& closing_times() const { return output_->closing_times; }
  const std::vector<lidard_frame_header>& imu_headers() const { return output_->imu_headers; }
  const Demand& demand() const { return demand_; }
  Vitals& vitals() const { return *vitals_; }
  std::uint64_t count(Count which) const { return (*vitals_)[which]; }

  Nanos utc_step{};  ///< Of the host's clock.

 private:
  struct Output final : FeedOutput {
    Output(const Options& options, std::unique_ptr<Device> chosen)
        : device(std::move(chosen)),
          limits(frame_limits(options.model, options.rules.period)),
          batches(options.rules.max_open_frames(), limits),
          memory(Pipeline::frame_bytes(limits)),
          pipeline(*device, options.pose, limits) {}

    BatchPool& pool() override { return batches; }
    Nanos notice() const override { return 300us; }

    void progress(Batch& batch, bool /*about_to_close*/) override {
      if (device->is_host()) {
        pipeline.start(batch, memory.bytes());
      }
    }

    void frame(BatchPool::Handle batch) override {
      const Outline outline = pipeline.finish(*batch, memory.bytes());
      frames.push_back(to_cloud(
          FrameView({&outline.header, outline.table.data(), memory.at<unsigned char>(0)})));
      closing_times.push_back(now);
    }

    void imu(const lidard_frame_header& header, const gen1::ImuSample& /*sample*/) override {
      imu_headers.push_back(header);
    }

    std::unique_ptr<Device> device;
    FrameLimits limits;
    BatchPool batches;
    Pages memory;
    Pipeline pipeline;
    Nanos now{};
    Clouds frames;
    std::vector<Nanos> closing_times;
    std::vector<lidard_frame_header> imu_headers;
  };

  std::shared_ptr<Vitals> vitals_ = std::make_shared<Vitals>();
  std::shared_ptr<Output> output_;
  SensorFeed feed_;
  Demand demand_;
};

}  // namespace lidard::test
