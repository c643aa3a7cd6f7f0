// The time and data faults of the field, with Gen2 units.
#include <gmock/gmock.h>

#include "tests/support/reference.hpp"
#include "tests/support/test_feed.hpp"

namespace lidard::test {
namespace {

class Gen2Faults : public testing::TestWithParam<std::string> {
 protected:
  static Traffic run(sim::UnitPlan plan, Nanos duration) {
    plan.model = &model_named(GetParam());
    Traffic traffic = simulate(plan, duration);
    for (Sent& sent : traffic) {
      sent.time += 100us;
    }
    return traffic;
  }

  static Points plainly(const Traffic& traffic) {
    return decode_gen2_plainly(traffic, model_named(GetParam()).lines);
  }
  static double since_start(std::int64_t utc_ns) {
    return to_seconds(Nanos(utc_ns) - TestFeed::utc_at_start);
  }

  TestFeed feed;
};

INSTANTIATE_TEST_SUITE_P(With, Gen2Faults, testing::Values("Mid360", "HAP"),
                         [](const auto& each) { return each.param; });

TEST_P(Gen2Faults, HostTimeFollowsADriftingClockThroughJitter) {
  const Clouds& frames =
      feed.play_all(run({.clock = {.drift_ppm = 50}, .faults = {.jitter = 2ms}}, 6s));
  ASSERT_GE(frames.size(), 60);
  for (std::size_t i = 50; i < frames.size(); ++i) {
    EXPECT_GT(frames[i].header.start_host_ns, frames[i - 1].header.start_host_ns);
    EXPECT_NEAR(since_start(frames[i].header.start_host_ns),
                to_seconds(Nanos(frames[i].header.start_sensor_ns) - 20s) / (1 + 50e-6), 0.5e-3);
  }
}

TEST_P(Gen2Faults, AMasterOnTaiGivesUtcAlsoOnceItStops) {
  const Clouds& frames = feed.play_all(run({.clock = {.type = gen1::stamp_ptp,
                                                      .utc_at_start = TestFeed::utc_at_start,
                                                      .offset = 37s,
                                                      .drift_ppm = 200}},
                                           3s));
  EXPECT_EQ(frames.front().header.time_sync, LIDARD_SYNC_LOCKED);
  EXPECT_EQ(Nanos(frames.front().header.start_sensor_ns - frames.front().header.start_host_ns),
            37s);
  EXPECT_EQ(frames.back().header.time_sync, LIDARD_SYNC_DISAGREES);
  for (const Cloud& frame : frames) {
    ASSERT_NEAR(since_start(frame.header.start_host_ns),
                (since_start(frame.header.start_sensor_ns) - 37) / (1 + 200e-6), 0.5e-3);
  }
}

TEST_P(Gen2Faults, NoFrameSpansAStep) {
  const Traffic traffic = run({.clock = {.steps = {{150ms, -1s}, {350ms, 67s}}}}, 500ms);
  const Clouds& frames = feed.play_all(traffic);
  EXPECT_EQ(difference(joined(frames), plainly(traffic)), "");
  EXPECT_EQ(feed.count(Count::sensor_clock_steps), 2);
  EXPECT_EQ(feed.count(Count::lost), 0);
  for (const Cloud& frame : frames) {
    EXPECT_LT(std::chrono::abs(Nanos(frame.points.back().time_ns - frame.points.front().time_ns)),
              101ms);
  }
}

TEST_P(Gen2Faults, ImuBurstsAcrossANewYearKeepTheirSpacing) {
  const Nanos first = 1'798'761'600s - 200ms;
  Traffic traffic = run({.clock = {.type = gen1::stamp_gps, .utc_at_start = first}}, 500ms);
  std::vector<Nanos> sampled;
  for (Sent& sent : traffic) {
    if (sent.is_imu()) {
      sampled.push_back(sent.time - 100us);
      sent.time += 50ms - sent.time % 50ms;
    }
  }
  std::ranges::stable_sort(traffic, {}, &Sent::time);
  EXPECT_EQ(feed.play_all(traffic).back().header.epoch, 0);
  ASSERT_GT(sampled.size(), 95);
  ASSERT_EQ(feed.imu_headers().size(), sampled.size());
  for (std::size_t i = 0; i < sampled.size(); ++i) {
    ASSERT_EQ(Nanos(feed.imu_headers()[i].start_sensor_ns), first + sampled[i]);
    ASSERT_NEAR(since_start(feed.imu_headers()[i].start_host_ns), to_seconds(sampled[i]), 0.2e-3);
  }
}

TEST_P(Gen2Faults, AGapIsCountedAndTheFrameBeforeItComesOnTime) {
  const Traffic all = without_imu(run({}, 3400ms));
  Traffic kept = all;
  std::erase_if(kept, [](const Sent& sent) { return sent.time > 195ms && sent.time < 3200ms; });
  EXPECT_EQ(difference(joined(feed.play_all(kept)), plainly(kept)), "");
  EXPECT_LT(feed.closing_times().at(1), 212ms);
  EXPECT_LE(feed.frames().size(), 5);
  EXPECT_EQ(feed.count(Count::lost), all.size() - kept.size());
}

TEST_P(Gen2Faults, EmptyReturnsGoWhateverTypeEachDatagramHas) {
  const sim::Optics optics{.empty_share = 0.4};
  Traffic traffic = without_imu(run({.optics = optics}, 100ms));
  const std::array others{without_imu(run({.spherical = true, .optics = optics}, 100ms)),
                          without_imu(run({.in_centimetres = true, .optics = optics}, 100ms))};
  for (std::size_t i = 50; i < 150; ++i) {
    traffic[i] = others.at(i / 100).at(i);
  }
  const Pose pose{1.2, 0, 1.6, 180};
  EXPECT_EQ(difference(joined(TestFeed({{}, {{"top", pose}}}).play_all(traffic)),
                       posed(plainly(traffic), pose)),
            "");
}

TEST_P(Gen2Faults, ASilentSensorHoldsUpNoMergedFrame) {
  TestFeed merged({{}, Sources(2)});
  merged.play_together({simulate({}, 600ms), run({}, 250ms)});
  ASSERT_GE(merged.frames().size(), 5);
  EXPECT_EQ(merged.frames()[1].header.missing_sensors, 0);
  EXPECT_EQ(merged.frames()[4].header.missing_sensors, 2);
  EXPECT_LT(merged.closing_times()[4], 515ms);
}

TEST(Avia2, PointsGetTimesWithinTheirScanAndALossIsCounted) {
  for (const ReturnMode mode : {ReturnMode::first, ReturnMode::dual}) {
    Traffic traffic = without_imu(simulate(
        {.model = &model_named("Avia 2"), .return_mode = mode, .optics = {.empty_share = 0}},
        450ms));
    traffic.erase(traffic.begin() + 500, traffic.begin() + 503);
    TestFeed feed;
    const Points points = joined(feed.play_all(traffic));
    EXPECT_EQ(feed.count(Count::datagrams), traffic.size());
    EXPECT_EQ(feed.count(Count::lost), 3);
    EXPECT_EQ(feed.frames().size(), 5);
    EXPECT_TRUE(std::ranges::is_sorted(points, {}, &Point::time_ns));
    EXPECT_NEAR(to_seconds(Nanos(points.back().time_ns) - 20s), to_seconds(traffic.back().time),
                0.5e-3);
    EXPECT_GT(
        std::ranges::count_if(points, [](const Point& p) { return std::abs(p.x - 20) < 0.1; }),
        10'000);
  }
}

}  // namespace
}  // namespace lidard::test
