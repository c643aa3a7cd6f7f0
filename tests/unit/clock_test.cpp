#include <gmock/gmock.h>

#include "tests/support/test_feed.hpp"

namespace lidard::test {
namespace {

using Header = lidard_frame_header;

std::size_t point_datagrams(const Traffic& traffic) { return without_imu(traffic).size(); }

sim::UnitPlan mid40(sim::ClockPlan clock) {
  return {.model = &gen1::model_named("Mid-40"), .clock = std::move(clock)};
}

TEST(Epochs, AClockStepEndsTheFrameAndLosesNothing) {
  for (const Nanos step : {Nanos(-1s), Nanos(67s), Nanos(-50ms), Nanos(-2500us), Nanos(200ms)}) {
    const Traffic traffic = simulate(mid40({.steps = {{250ms, step}}}), 500ms);
    TestFeed feed;
    const Clouds& frames = feed.play_all(traffic);
    EXPECT_EQ(difference(joined(frames), decode_plainly(traffic, 10'000, 1)), "") << step.count();
    EXPECT_EQ(feed.count(Count::lost), 0);
    ASSERT_GT(frames.size(), 4);
    for (std::size_t i = 0; i < frames.size(); ++i) {
      EXPECT_EQ(frames[i].header.epoch, i < 3 ? 0 : 1) << step.count();
      EXPECT_EQ((frames[i].header.flags & LIDARD_FRAME_NEW_EPOCH) != 0, i == 0 || i == 3);
      EXPECT_TRUE(std::ranges::is_sorted(frames[i].points, {}, &Point::time_ns));
    }
  }
}

TEST(Epochs, AStepOntoEarlierStampsIsNotTakenForDuplicates) {
  Traffic traffic = exact_traffic(2, 500);
  for (Sent sent : exact_traffic(2, 500)) {
    sent.time += 200ms;
    traffic.push_back(sent);
  }
  TestFeed feed;
  EXPECT_THAT(each(feed.play_all(traffic), &Header::epoch), testing::ElementsAre(0, 0, 1, 1));
  EXPECT_EQ(feed.count(Count::datagrams), 1000);
}

TEST(Epochs, ANewTimeSourceIsANewEpochEvenWithTheSameTime) {
  Traffic traffic = exact_traffic(2, 500);
  for (Sent& sent : std::span(traffic).subspan(300)) {
    sent.bytes[8] = gen1::stamp_ptp;
  }
  TestFeed feed;
  EXPECT_THAT(each(feed.play_all(traffic), &Header::datagrams), testing::ElementsAre(250, 50, 200));
  EXPECT_THAT(each(feed.frames(), &Header::time_source),
              testing::ElementsAre(LIDARD_TIME_UNSYNCED, LIDARD_TIME_UNSYNCED, LIDARD_TIME_PTP));
}

TEST(Stamps, PpsWrapsAndGpsNewYearGiveContinuousTime) {
  const Nanos new_year = 1'798'761'600s;
  for (const auto type : {gen1::stamp_pps, gen1::stamp_gps}) {
    const Traffic traffic = simulate(
        {.clock = {.type = type, .utc_at_start = new_year - 300ms}, .faults = {.reorder = 0.05}},
        1400ms);
    TestFeed feed;
    const Clouds& frames = feed.play_all(traffic);
    EXPECT_EQ(feed.count(Count::datagrams), point_datagrams(traffic));
    const Nanos first = type == gen1::stamp_gps ? new_year - 300ms : 700ms;
    for (std::size_t i = 0; i < frames.size(); ++i) {
      EXPECT_EQ((Nanos(frames[i].header.start_sensor_ns) - first) / 100ms, i);
    }
    ASSERT_GT(feed.imu_headers().size(), 270);
    for (std::size_t i = 0; i < feed.imu_headers().size(); ++i) {
      ASSERT_EQ(Nanos(feed.imu_headers()[i].start_sensor_ns), first + 5ms * (i + 1));
    }
  }
}

TEST(HostTime, FollowsADriftingClockThroughJitter) {
  sim::UnitPlan plan = mid40({.drift_ppm = 50});
  plan.faults.jitter = 2ms;
  TestFeed feed;
  const Clouds& frames = feed.play_all(simulate(plan, 8s));
  ASSERT_GE(frames.size(), 80);
  for (std::size_t i = 50; i < frames.size(); ++i) {
    const double truth = to_seconds(Nanos(frames[i].header.start_sensor_ns) - 20s) / (1 + 50e-6);
    EXPECT_NEAR(to_seconds(Nanos(frames[i].header.start_host_ns) - TestFeed::utc_at_start), truth,
                0.5e-3);
  }
}

}  // namespace
}  // namespace lidard::test
