#include <gmock/gmock.h>

#include "tests/support/test_feed.hpp"

namespace lidard::test {
namespace {

using Header = lidard_frame_header;

std::size_t point_datagrams(const Traffic& traffic) { return without_imu(traffic).size(); }

sim::UnitPlan mid40(sim::ClockPlan clock) {
  return {.model = &model_named("Mid-40"), .clock = std::move(clock)};
}

TEST(Epochs, AClockStepEndsTheFrameAndLosesNothing) {
  for (const Nanos step : {Nanos(-1s), Nanos(67s), Nanos(-50ms), Nanos(-2500us), Nanos(200ms)}) {
    const Traffic traffic = simulate(mid40({.steps = {{250ms, step}}}), 500ms);
    TestFeed feed;
    const Clouds& frames = feed.play_all(traffic);
    EXPECT_EQ(difference(joined(frames), decode_plainly(traffic, 10'000, 1)), "") << step.count();
    EXPECT_EQ(feed.count(Count::lost), 0);
    EXPECT_EQ(feed.count(Count::sensor_clock_steps), 1);
    EXPECT_NEAR(to_seconds(feed.vitals().last_sensor_step), to_seconds(step), 1e-4);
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
  for (Sent sent : exact_traffic(2, 500, 20s, {.yaw_deg = 10})) {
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

TEST(Stamps, PpsWrapsAndAGpsNewHourDayAndYearGiveContinuousTime) {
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
    EXPECT_GT(frames[i].header.start_host_ns, frames[i - 1].header.start_host_ns);
    EXPECT_EQ(frames[i].header.time_sync, LIDARD_SYNC_NONE);
    const double truth = to_seconds(Nanos(frames[i].header.start_sensor_ns) - 20s) / (1 + 50e-6);
    EXPECT_NEAR(to_seconds(Nanos(frames[i].header.start_host_ns) - TestFeed::utc_at_start), truth,
                0.5e-3);
  }
}

/// As if the cable and the switch always took this long.
Traffic with_delay(Traffic traffic, Nanos delay = 300us) {
  for (Sent& sent : traffic) {
    sent.time += delay;
  }
  return traffic;
}

TEST(HostTime, TheDriftIsEstimated) {
  sim::UnitPlan plan = mid40({.drift_ppm = -50});
  plan.faults.jitter = 200us;
  TestFeed feed;
  feed.play_all(simulate(plan, 6s));
  EXPECT_NEAR(feed.vitals().clock.get().drift_ppm, -50, 2);
}

TEST(HostTime, AMasterOnTaiOrOnUtcGivesExactUtc) {
  for (const Nanos offset : {37s, 0s, 18s}) {
    sim::UnitPlan plan =
        mid40({.type = gen1::stamp_ptp, .utc_at_start = TestFeed::utc_at_start, .offset = offset});
    plan.faults.jitter = 2ms;
    TestFeed feed;
    for (const Cloud& frame : feed.play_all(with_delay(simulate(plan, 1s)))) {
      EXPECT_EQ(frame.header.time_sync, LIDARD_SYNC_LOCKED);
      EXPECT_EQ(Nanos(frame.header.start_sensor_ns - frame.header.start_host_ns), offset);
    }
    EXPECT_NEAR(to_seconds(feed.vitals().clock.get().offset), to_seconds(offset), 1e-3);
  }
}

TEST(HostTime, WithoutPointsImuSamplesAreStillKeptOnceAndFollowAStepOfTheHost) {
  Traffic samples = simulate({}, 22ms);
  std::erase_if(samples, [](const Sent& sent) { return !sent.is_imu(); });
  TestFeed feed;
  feed.play({samples[0], samples[1], samples[1]});
  feed.utc_step = -1h;
  feed.play({samples[2]});
  EXPECT_EQ(feed.count(Count::duplicate), 1);
  ASSERT_EQ(feed.imu_headers().size(), 3);
  EXPECT_EQ(feed.imu_headers()[2].flags, LIDARD_FRAME_NEW_EPOCH);
  EXPECT_EQ(Nanos(feed.imu_headers()[2].start_host_ns),
            TestFeed::utc_at_start - 1h + samples[2].time);
}

TEST(HostTime, AnImuSampleFromBeforeARebootDoesNotHoldBackThoseAfterIt) {
  Traffic traffic = simulate({}, 100ms);
  Sent old = *std::ranges::find_if(traffic, &Sent::is_imu);
  old.time = 0ns;
  old.set_stamp(1h);
  traffic.insert(traffic.begin(), old);
  TestFeed feed;
  const Clouds& frames = feed.play_all(traffic);
  EXPECT_EQ(feed.count(Count::late), 0);
  EXPECT_EQ(feed.imu_headers().back().epoch, frames.front().header.epoch);
  EXPECT_NE(feed.imu_headers().front().epoch, frames.front().header.epoch);
}

TEST(HostTime, WhenTheMasterStopsTheDisagreementShowsAndHostTimeStaysRight) {
  for (const double drift_ppm : {200.0, -200.0}) {
    const sim::UnitPlan plan = mid40(
        {.type = gen1::stamp_ptp, .utc_at_start = TestFeed::utc_at_start, .drift_ppm = drift_ppm});
    TestFeed feed;
    const Clouds& frames = feed.play_all(with_delay(simulate(plan, 8s)));
    EXPECT_EQ(frames.front().header.time_sync, LIDARD_SYNC_LOCKED);
    EXPECT_EQ(frames.back().header.time_sync, LIDARD_SYNC_DISAGREES);
    for (const Cloud& frame : frames) {
      const auto since_start = [](std::int64_t ns) {
        return to_seconds(Nanos(ns) - TestFeed::utc_at_start);
      };
      ASSERT_NEAR(since_start(frame.header.start_host_ns),
                  since_start(frame.header.start_sensor_ns) / (1 + drift_ppm * 1e-6), 0.5e-3);
    }
  }
}

TEST(HostTime, AStepOfTheHostsClockEndsTheFrameToo) {
  const Traffic traffic = exact_traffic(2, 750);
  TestFeed feed;
  feed.play({traffic.begin(), traffic.begin() + 300});
  feed.utc_step = -1h;
  const Clouds& frames = feed.play_all({traffic.begin() + 300, traffic.end()});
  ASSERT_THAT(each(frames, &Header::datagrams), testing::ElementsAre(250, 50, 200, 250));
  EXPECT_THAT(each(frames, &Header::epoch), testing::ElementsAre(0, 0, 1, 1));
  EXPECT_EQ(Nanos(frames[1].header.start_host_ns), TestFeed::utc_at_start + 100ms);
  EXPECT_EQ(Nanos(frames[2].header.start_host_ns), TestFeed::utc_at_start + 120ms - 1h);
  EXPECT_EQ(feed.count(Count::host_clock_steps), 1);
  EXPECT_EQ(feed.count(Count::sensor_clock_steps), 0);
}

void expect_imu_on_time(const TestFeed& feed, double tolerance_s) {
  ASSERT_GT(feed.imu_headers().size(), 90);
  for (std::size_t i = 0; i < feed.imu_headers().size(); ++i) {
    ASSERT_NEAR(to_seconds(Nanos(feed.imu_headers()[i].start_host_ns) - TestFeed::utc_at_start),
                0.005 * static_cast<double>(i + 1), tolerance_s)
        << i;
  }
}

TEST(HostTime, ImuSamplesThatComeInBurstsKeepTheirSpacing) {
  Traffic traffic = simulate({}, 500ms);
  for (Sent& sent : traffic) {
    sent.time += sent.is_imu() ? 50ms - sent.time % 50ms : 0ms;
  }
  std::ranges::stable_sort(traffic, {}, &Sent::time);
  TestFeed feed;
  feed.play_all(traffic);
  expect_imu_on_time(feed, 1e-6);
}

TEST(HostTime, ImuSamplesStayOnTimeAcrossAStep) {
  TestFeed feed;
  feed.play_all(simulate({.clock = {.steps = {{249ms, 300ms}}}}, 500ms));
  expect_imu_on_time(feed, 1e-6);
}

}  // namespace
}  // namespace lidard::test
