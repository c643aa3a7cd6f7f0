#pragma once

#include "daemon/assembly/sensor_feed.hpp"
#include "daemon/pipeline/stream.hpp"
#include "tests/support/cloud.hpp"

namespace lidard::test {

/// Sensors' feeds and one stream of theirs in simulated time, with the frames collected.
class TestFeed {
 public:
  /// What the host's UTC reads at simulated time 0.
  static constexpr Nanos utc_at_start = 1'800'000'000s;

  struct Options {
    Recipe recipe;
    Sources sources = Sources(1);
  };

  TestFeed() : TestFeed(Options{}) {}
  explicit TestFeed(const Options& options, std::unique_ptr<Device> device = make_host_device());

  /// A traffic for each sensor. Deadlines are met on the way, as the receive thread would meet
  /// them.
  void play_together(const std::vector<Traffic>& traffics);
  void play(const Traffic& traffic) { play_together({traffic}); }
  void expect_newcomer(Nanos until) { feeds_.back().expect_newcomer(until); }
  void wait_until(Nanos time);

  /// Throws if the device failed on the way.
  const Clouds& finish();
  const Clouds& play_all(const Traffic& traffic) {
    play(traffic);
    return finish();
  }

  const Clouds& frames() const { return frames_; }
  const std::vector<Nanos>& closing_times() const { return closing_times_; }
  const std::vector<lidard_frame_header>& imu_headers() const { return imu_log_->headers; }
  const WakeRequest& wake() const { return wake_; }
  /// The stream and all its sensors share these.
  Vitals& vitals() const { return *vitals_; }
  std::uint64_t count(Count which) const { return (*vitals_)[which]; }

  Nanos utc_step{};  ///< Of the host's clock.

 private:
  struct ImuLog final : ImuOutput {
    void imu(const ImuReading& reading) override { headers.push_back(to_header(reading.info, 0)); }

    std::vector<lidard_frame_header> headers;
  };

  void advance(Nanos time);

  Compute compute_;
  std::shared_ptr<Vitals> vitals_ = std::make_shared<Vitals>();
  std::shared_ptr<ImuLog> imu_log_ = std::make_shared<ImuLog>();
  std::list<SensorFeed> feeds_;
  WakeRequest wake_;
  Nanos now_{};
  Clouds frames_;
  std::vector<Nanos> closing_times_;
};

}  // namespace lidard::test
