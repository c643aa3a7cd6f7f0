#include "daemon/sim/simulation.hpp"
#include "tests/support/stage_test.hpp"

namespace lidard::test {
namespace {

using Merging = StageTest;
using testing::Each;

INSTANTIATE_TEST_SUITE_P(On, Merging, testing::ValuesIn(device_names()), StageTest::device_of);

/// Each sensor's points are all there in their own order, and each frame is in time order.
void expect_all_in_order(const Clouds& frames, const std::vector<Points>& expected) {
  std::vector<Points> by_sensor(expected.size());
  for (const Cloud& frame : frames) {
    EXPECT_TRUE(std::ranges::is_sorted(frame.points, {}, &Point::time_ns));
    for (Point point : frame.points) {
      const int sensor = std::exchange(point.sensor, 0);
      point.time_ns = expected.at(sensor).at(by_sensor[sensor].size()).time_ns;
      by_sensor[sensor].push_back(point);
    }
  }
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_EQ(difference(by_sensor[i], expected[i], 1e-4), "") << i;
  }
}

TEST_P(Merging, TwoSensorsAtDifferentPosesAndClocksSeeOneWall) {
  const Sources sources{{"a", {1.2, 0.5, 0.6, 0, 5, 10}}, {"b", {-0.7, -0.9, 0.2, 180, -8, -15}}};
  const std::vector traffics{simulate({.optics = {.pose = sources[0].pose},
                                       .clock = {.drift_ppm = 50},
                                       .faults = {.jitter = 1ms}},
                                      600ms),
                             simulate({.optics = {.pose = sources[1].pose},
                                       .clock = {gen1::stamp_ptp, TestFeed::utc_at_start, 37s},
                                       .seed = 2},
                                      600ms)};
  const Clouds frames = frames_of(traffics, {{}, sources});
  expect_all_in_order(frames, {posed(decode_plainly(traffics[0]), sources[0].pose),
                               posed(decode_plainly(traffics[1]), sources[1].pose)});
  for (const int sensor : {0, 1}) {
    Points wall = frames.at(3).points;
    std::erase_if(wall, [&](const Point& p) {
      return p.sensor != sensor || p.x < 19 || std::abs(p.y) > 9 || p.z < -1;
    });
    ASSERT_GT(wall.size(), 3000);
    EXPECT_LT(root_mean_square(wall, [](const Point& p) { return p.x - 20; }),
              sim::Optics().noise_m);
  }
  for (std::int64_t k = 1; k < 6; ++k) {
    const lidard_frame_header& header = frames.at(k).header;
    EXPECT_EQ(header.time_source, LIDARD_TIME_HOST);
    EXPECT_EQ(header.start_host_ns, header.start_sensor_ns);
    EXPECT_LT(std::chrono::abs(Nanos(header.start_host_ns) - TestFeed::utc_at_start - k * 100ms),
              1ms);
  }
}

TEST_P(Merging, PointsGetTheHostTimeOfTheirFiringThroughALongWindow) {
  // The same instants, on a clock that runs 400 ppm fast and on the host's own.
  const Traffic truth = exact_traffic(0, 9000, TestFeed::utc_at_start);
  Traffic fast = truth;
  for (Sent& sent : fast) {
    sent.set_stamp(77s + from_seconds(to_seconds(sent.time) * 1.0004));
  }
  const Clouds frames = frames_of({truth, fast}, {{.period = 1s, .window = 4s}, Sources(2)});
  const Points expected = decode_plainly({truth.begin() + 4000, truth.begin() + 8000}, 10'000, 1);
  for (const int sensor : {0, 1}) {
    Points points = frames.at(7).points;
    std::erase_if(points, [&](const Point& p) { return p.sensor != sensor; });
    ASSERT_LE(std::abs(std::ssize(points) - std::ssize(expected)),
              200);  // A datagram on a boundary may go either way.
    const auto first = std::ranges::find_if(points, [&](const Point& p) {
      return std::hypot(p.x - expected[200].x, p.y - expected[200].y, p.z - expected[200].z) < 1e-4;
    });
    for (std::size_t i = 0; i + 600 < expected.size(); ++i) {
      ASSERT_LT(std::abs(first[i].time_ns - expected[200 + i].time_ns), 2000) << sensor << " " << i;
    }
  }
}

TEST_P(Merging, ManySensorsOfMixedModelsAndRealDataLoseNothing) {
  std::vector<Traffic> traffics = inputs();
  std::vector<Points> expected;
  std::ranges::transform(traffics, std::back_inserter(expected),
                         [](const Traffic& traffic) { return decode_plainly(traffic); });
  for (const sim::UnitPlan& head : sim::multiply(
           {.model = &model_named("Mid-100"), .faults = {.loss = 0.01, .reorder = 0.02}}, 3)) {
    Traffic traffic = traffics.emplace_back(simulate(head, 300ms));
    std::ranges::sort(traffic, {}, &Sent::stamp);
    expected.push_back(decode_plainly(traffic, 10'000, 1));
  }
  // Every sensor is known before a period ends.
  for (Traffic& traffic : traffics) {
    std::ranges::for_each(traffic, [](Sent& sent) { sent.time += 1ms; });
  }
  expect_all_in_order(frames_of(traffics, {{.period = 40ms}, Sources(traffics.size())}), expected);
}

TEST_P(Merging, ASilentSensorHoldsUpNobodyAndIsNamed) {
  const Traffic steady = exact_traffic(2, 2500);
  Traffic broken = exact_traffic(2, 2500, 55s);
  broken.erase(broken.begin() + 600, broken.begin() + 1600);
  TestFeed feed = feed_for({{}, Sources(3)});
  feed.play_together({steady, broken, {}});
  const Clouds& frames = feed.finish();
  expect_all_in_order(frames, {decode_plainly(steady), decode_plainly(broken)});
  ASSERT_EQ(frames.size(), 10);
  for (std::int64_t k = 0; k < 10; ++k) {
    EXPECT_EQ(frames[k].header.missing_sensors, k >= 3 && k < 6 ? 0b110 : 0b100) << k;
    // Only the frames that have part of its gap wait, for the grace time.
    EXPECT_LE(feed.closing_times()[k] - (k + 1) * 100ms, k == 2 || k == 6 ? 11ms : 1ms) << k;
  }
}

TEST_P(Merging, ASensorThatIsExpectedLosesNoneOfItsFirstDatagrams) {
  const Traffic steady = exact_traffic(2, 250);
  // Its first datagrams cannot make an epoch before the frame that they belong to is over.
  Traffic newcomer = exact_traffic(2, 250, 55s);
  newcomer.erase(newcomer.begin(), newcomer.begin() + 97);
  TestFeed feed = feed_for({{.period = 10ms}, Sources(2)});
  feed.expect_newcomer(1s);
  feed.play_together({steady, newcomer});
  expect_all_in_order(feed.finish(), {decode_plainly(steady), decode_plainly(newcomer)});
  EXPECT_EQ(feed.count(Count::late), 0);
  EXPECT_LE(feed.closing_times().at(0), 21ms);
  EXPECT_LE(feed.closing_times().at(8), 91ms);
}

TEST_P(Merging, ASensorsClockStepCostsNoPointAndNoEpoch) {
  const Traffic steady = exact_traffic(2, 1000);
  Traffic stepping = steady;
  for (Sent& sent : std::span(stepping).subspan(380)) {
    sent.set_stamp(sent.stamp() + 67s);
  }
  const Clouds frames = frames_of({steady, stepping}, {{}, Sources(2)});
  expect_all_in_order(frames, {decode_plainly(steady), decode_plainly(stepping)});
  EXPECT_THAT(each(frames, &lidard_frame_header::datagrams),
              testing::ElementsAre(500, 500, 500, 500));
  EXPECT_THAT(each(frames, &lidard_frame_header::epoch), Each(0));
}

TEST_P(Merging, AStepTooSmallForAnEpochMovesNoPointInTime) {
  const Traffic steady = exact_traffic(0, 1000);
  Traffic stepping = steady;
  for (Sent& sent : std::span(stepping).subspan(555)) {
    sent.set_stamp(sent.stamp() + 80ms);
  }
  const TestFeed::Options options{{.window = 300ms}, Sources(2)};
  EXPECT_EQ(difference(joined(frames_of({steady, stepping}, options)),
                       joined(frames_of({steady, steady}, options))),
            "");
}

TEST_P(Merging, TimeDoesNotRunBackWhileTheClocksEstimatesImprove) {
  const Traffic traffic =
      simulate({.model = &model_named("Mid-70"), .faults = {.jitter = 3ms}}, 600ms);
  const Clouds frames =
      frames_of({traffic, traffic}, {{.period = 20ms, .window = 400ms}, Sources(2)});
  EXPECT_TRUE(std::ranges::is_sorted(
      frames, {}, [](const Cloud& frame) { return frame.header.start_host_ns; }));
}

TEST_P(Merging, AStepOfTheHostsClockBeginsAnEpoch) {
  for (const Nanos step : {Nanos(-3030ms), Nanos(3030ms)}) {
    const Traffic traffic = exact_traffic(2, 1000);
    const Traffic before(traffic.begin(), traffic.begin() + 380);
    const Traffic after(traffic.begin() + 380, traffic.end());
    TestFeed feed = feed_for({{}, Sources(2)});
    feed.play_together({before, before});
    feed.utc_step = step;
    feed.play_together({after, after});
    const Clouds& frames = feed.finish();
    expect_all_in_order(frames, {decode_plainly(traffic), decode_plainly(traffic)});
    EXPECT_EQ(frames.at(1).header.epoch, 0);
    EXPECT_EQ(frames.at(1).header.datagrams, 2 * 130);
    EXPECT_NE(frames.at(2).header.flags & LIDARD_FRAME_NEW_EPOCH, 0);
    EXPECT_EQ(frames.back().header.epoch, 1);
  }
}

TEST_P(Merging, VoxelsSpanSensorsAndCarryTheirEarliestPointsSensor) {
  const std::vector traffics{exact_traffic(2, 250), exact_traffic(4, 500, 31s)};
  const Sources sources{{"a"}, {"b", {0.03, 0.04}}};
  const Points whole = frames_of(traffics, {{}, sources}).at(0).points;
  const Points thinned = frames_of(traffics, {{.voxel = VoxelGrid{0.3}}, sources}).at(0).points;
  EXPECT_EQ(difference(thinned, voxel_grid(whole, {0.3}).first), "");
  EXPECT_GT(std::ranges::count(thinned, 1, &Point::sensor), 100);
}

}  // namespace
}  // namespace lidard::test
