// IMU samples whose stamps stray from the points' clock, and what samples show of the mounting.
#include <gmock/gmock.h>

#include "tests/support/test_feed.hpp"

namespace lidard::test {
namespace {

std::vector<Nanos> imu_arrivals(const Traffic& traffic) {
  std::vector<Nanos> times;
  for (const Sent& sent : traffic) {
    if (sent.is_imu()) {
      times.push_back(sent.time);
    }
  }
  return times;
}

Nanos host_time(const lidard_frame_header& header) {
  return Nanos(header.start_host_ns) - TestFeed::utc_at_start;
}

TEST(ImuStamps, ThatAloneFallBackOrLeapCostNoSampleNoTimeAndNoDeskewing) {
  for (const char* model : {"Mid-360", "Avia"}) {
    for (const Nanos step : std::array<Nanos, 7>{-15ms, -200ms, -1s, -15s, 30ms, 1s, 400'000h}) {
      SCOPED_TRACE(std::string(model) + " " + std::to_string(to_seconds(step)));
      const Traffic traffic = simulate(
          {.model = &model_named(model), .clock = {.imu_steps = {{250ms, step}, {450ms, -step}}}},
          650ms);
      TestFeed feed({{.deskew = true}});
      feed.play_all(traffic);
      const std::vector<Nanos> arrivals = imu_arrivals(traffic);
      const auto& samples = feed.imu_headers();
      ASSERT_EQ(samples.size(), arrivals.size());
      for (std::size_t i = 1; i < samples.size(); ++i) {
        ASSERT_LT(std::chrono::abs(host_time(samples[i]) - arrivals[i]), 100us) << i;
        ASSERT_GT(samples[i].start_sensor_ns, samples[i - 1].start_sensor_ns);
        ASSERT_EQ(samples[i].epoch, 0);
      }
      EXPECT_EQ(feed.count(Count::not_deskewed), 0);
      EXPECT_EQ(feed.vitals().imu_skew.load(), 0ns);
    }
  }
}

TEST(ImuStamps, ThatLagFromTheStartAreCorrectedSoon) {
  const Traffic traffic = simulate({.clock = {.imu_steps = {{0s, -200ms}}}}, 300ms);
  TestFeed feed;
  feed.play_all(traffic);
  EXPECT_LT(std::chrono::abs(host_time(feed.imu_headers().at(25)) - imu_arrivals(traffic)[25]),
            100us);
  EXPECT_LT(std::chrono::abs(feed.vitals().imu_skew.load() - 200ms), 100us);
}

TEST(ImuStamps, ThatLeapByTooLittleToBeSeenLeaveNoSkewOnceTheyAreBack) {
  TestFeed feed;
  feed.play_all(simulate({.clock = {.imu_steps = {{100ms, 8ms}, {200ms, -8ms}}}}, 300ms));
  EXPECT_EQ(feed.vitals().imu_skew.load(), 0ns);
}

TEST(ImuStamps, OfAStragglerOrACopyAreNoStep) {
  Traffic traffic = simulate({.model = &model_named("Mid-360")}, 300ms);
  const auto sample_after = [&](Nanos time) {
    return std::ranges::find_if(
        traffic, [&](const Sent& each) { return each.is_imu() && each.time > time; });
  };
  traffic.push_back({250ms, sample_after(50ms)->bytes});
  sample_after(100ms)->time += 80ms;
  std::ranges::stable_sort(traffic, {}, &Sent::time);
  TestFeed feed;
  feed.play_all(traffic);
  EXPECT_EQ(feed.count(Count::late), 1);
  EXPECT_EQ(feed.count(Count::duplicate), 1);
  EXPECT_EQ(feed.imu_headers().size(), imu_arrivals(traffic).size() - 2);
}

TEST(ImuStamps, FollowAStepOfTheHostAfterThePointsHaveStopped) {
  Traffic traffic = simulate({}, 500ms);
  std::erase_if(traffic, [](const Sent& sent) { return !sent.is_imu() && sent.time > 100ms; });
  TestFeed feed;
  feed.play({traffic.begin(), traffic.end() - 1});
  feed.utc_step = 1h;
  feed.play({traffic.back()});
  EXPECT_LT(std::chrono::abs(host_time(feed.imu_headers().back()) - 1h - traffic.back().time),
            100us);
}

Gravity gravity_with(const sim::Optics& optics) {
  TestFeed feed;
  Traffic traffic = simulate({.optics = optics}, 2200ms);
  std::erase_if(traffic, [](const Sent& sent) { return !sent.is_imu(); });
  feed.play(traffic);
  return feed.vitals().gravity.get();
}

TEST(Gravity, IsMeasuredOnlyAtRest) {
  EXPECT_THAT(gravity_with({.pose = {.roll_deg = 90}}).up.value_or(Vector3{}),
              testing::Pointwise(testing::DoubleNear(1e-3), Vector3{0, 1, 0}));
  EXPECT_EQ(gravity_with({.turn_deg_s = 20}).up, std::nullopt);
  EXPECT_EQ(gravity_with({.turn_deg_s = 5, .drive_m_s = 45}).up, std::nullopt) << "in a wide bend";
}

}  // namespace
}  // namespace lidard::test
