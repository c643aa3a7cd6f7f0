// Each stage of a one-sensor stream beside its reference.
#include <set>

#include "tests/support/stage_test.hpp"

namespace lidard::test {
namespace {

using Stages = StageTest;
using testing::ElementsAre;
using testing::Pointwise;

INSTANTIATE_TEST_SUITE_P(On, Stages, testing::ValuesIn(device_names()), StageTest::device_of);

const Pose mounting{0.4, -0.2, 1.1, 3, 5, -20};
const Sources mounted{{.name = "front", .pose = mounting}};

/// Of those that the filters may keep, the ones that `kept` has.
Points kept_by_reference(const Points& all, const Points& kept, const Filters& filters) {
  constexpr double margin = 1e-4;  // A few float spacings at 180° or 100 m.
  Points expected;
  for (const Point& point : all) {
    const auto is_next = [&] {
      return expected.size() < kept.size() &&
             difference({kept[expected.size()]}, posed({point}, mounting), 1e-4).empty();
    };
    if (passes(point, filters, mounting, -margin) ||
        (passes(point, filters, mounting, margin) && is_next())) {
      expected.push_back(point);
    }
  }
  return posed(expected, mounting);
}

TEST_P(Stages, FiltersKeepWhatTheReferenceKeepsAndCountTheRest) {
  const std::vector<Filters> cases{
      {.range_m = {6, 19.5}},
      {.azimuth_deg = {-5, 20}, .elevation_deg = {-10, 3}},
      {.azimuth_deg = {4, -3}},
      {.reflectivity = {20, 120}},
      {.returns = {1, 3}},
      {.dropped_noise = {"dust", "strand_low", "distorted"}},
      {.dropped_noise = {"rain_and_fog", "strand_high", "strand_medium"}},
      {.range_m = {1, 25},
       .keep_boxes = {{Bounds{0, 9}}, {Bounds{12, 30}, Bounds{-20, 0}}},
       .drop_boxes = {{Bounds{2, 15}, Bounds{-6, -2}, Bounds{-1, 1}}}}};
  std::vector<std::size_t> dropped(cases.size());
  for (const Traffic& traffic : inputs()) {
    const Points all = decode_plainly(traffic);
    for (std::size_t i = 0; i < cases.size(); ++i) {
      TestFeed feed = feed_for({{.filters = cases[i]}, mounted});
      const Points kept = joined(feed.play_all(traffic));
      EXPECT_EQ(difference(kept, kept_by_reference(all, kept, cases[i]), 1e-4), "") << i;
      EXPECT_EQ(total(feed.frames(), &lidard_frame_header::filtered_points),
                all.size() - kept.size());
      EXPECT_EQ(feed.count(Count::filtered), all.size() - kept.size());
      dropped[i] += all.size() - kept.size();
    }
  }
  EXPECT_THAT(dropped, testing::Each(testing::Gt(1000)));
}

TEST_P(Stages, VoxelsAreTheReferencesMeansAtAnyLeaf) {
  for (const Traffic& traffic : inputs()) {
    const Clouds whole = frames_of({traffic}, {{}, mounted});
    for (const VoxelGrid& grid : {VoxelGrid{1e-6}, {0.02}, {0.1}, {0.7, 3}, {1000}}) {
      const Clouds thinned = frames_of({traffic}, {{.voxel = grid}, mounted});
      ASSERT_EQ(thinned.size(), whole.size());
      for (std::size_t i = 0; i < whole.size(); ++i) {
        const auto [means, counts] = voxel_grid(whole[i].points, grid);
        ASSERT_EQ(thinned[i].sections.at("voxel_points"), counts) << grid.leaf_m;
        // Places in a cell are summed in steps of 2^-24 leaves.
        EXPECT_EQ(
            counts.empty() ? "" : difference(thinned[i].points, means, 5e-5 + 3e-7 * grid.leaf_m),
            "");
      }
    }
  }
}

TEST_P(Stages, VoxelsAreTheSameOnEveryRunAndDevice) {
  const Traffic traffic = exact_traffic(2, 2500);
  const TestFeed::Options options{{.period = 1s, .voxel = VoxelGrid{0.5}}, mounted};
  const Points on_host = joined(TestFeed(options).play_all(traffic));
  for (int run = 0; run < 3; ++run) {
    EXPECT_EQ(difference(joined(frames_of({traffic}, options)), on_host, 0), "");
  }
}

TEST_P(Stages, VoxelsFarApartStayApart) {
  // At this leaf, 2,000 km is more cells than a 32-bit integer counts.
  const Traffic traffic = scattered_traffic(20, 2e6);
  EXPECT_EQ(difference(joined(frames_of({traffic}, {{.voxel = VoxelGrid{1e-4}}})),
                       decode_plainly(traffic), 0.3),
            "");
}

TEST_P(Stages, EveryStageTakesEmptyAndAwkwardSizes) {
  const Recipe recipe{.window = 200ms,
                      .scan = PlanarScan{.bearings = 1},
                      .voxel = VoxelGrid{1e-3},
                      .datagram_reflectivity = true};
  for (const std::size_t count : {0, 1, 2, 63, 64, 65, 127, 128, 129, 257}) {
    Traffic traffic = scattered_traffic(9, 30, 0);
    for (std::size_t i = count; i < traffic.size() * 96; ++i) {
      std::fill_n(&traffic[i / 96].bytes[18 + i % 96 * 14], 12, 0);
    }
    const Clouds frames = frames_of({traffic}, {recipe});
    ASSERT_EQ(frames.size(), 1);
    ASSERT_EQ(frames[0].points.size(), count);
    EXPECT_EQ(count == 0 ? "" : difference(frames[0].points, decode_plainly(traffic)), "");
    EXPECT_EQ(std::isnan(frames[0].sections.at("scan").at(0)), count == 0);
    EXPECT_EQ(std::isnan(frames[0].sections.at("datagram_reflectivity").at(0)), count == 0);
  }
}

TEST_P(Stages, TheScanHasTheNearestPointOfEachBearingFromBeforeTheVoxelGrid) {
  const PlanarScan scan{{-1.25, 3.5}, 777};
  for (const Traffic& traffic : inputs()) {
    const Clouds whole = frames_of({traffic}, {{.scan = scan}, mounted});
    const Clouds thinned = frames_of({traffic}, {{.scan = scan, .voxel = VoxelGrid{2}}, mounted});
    std::size_t filled = 0;
    for (std::size_t k = 0; k < whole.size(); ++k) {
      const std::vector<double>& ranges = whole[k].sections.at("scan");
      EXPECT_THAT(thinned[k].sections.at("scan"),
                  Pointwise(testing::NanSensitiveDoubleEq(), ranges));
      // A point within 1e-6 rad of the line between two bearings may count for either.
      const std::vector<double> least = planar_scan(whole[k].points, scan, 1e-6);
      const std::vector<double> most = planar_scan(whole[k].points, scan, -1e-6);
      for (std::size_t i = 0; i < scan.bearings; ++i) {
        ASSERT_TRUE(std::isnan(ranges.at(i))
                        ? std::isnan(most[i])
                        : ranges[i] > least[i] - 2e-5 && !(ranges[i] > most[i] + 2e-5))
            << i;
        filled += std::isnan(ranges[i]) ? 0 : 1;
      }
    }
    EXPECT_GT(filled, 20);
  }
}

TEST_P(Stages, AScanSaysWhereItsSensorsLookedAlsoIfNoPointIsLeft) {
  const auto scan_of = [](const char* model, const Source& source, const Filters& filters,
                          double loss = 0, double empty_share = 0) {
    const Recipe recipe{.filters = filters, .scan = PlanarScan{{50, 60}, 360}};
    const sim::UnitPlan plan{.model = &model_named(model),
                             .optics = {.empty_share = empty_share},
                             .faults = {.loss = loss}};
    return frames_of({simulate(plan, 250ms)}, {recipe, {source}}).at(1).sections;
  };
  const auto seen_from = [](const auto& sections, int first_deg, int degrees) {
    std::vector<double> expected(360);
    std::fill_n(expected.begin() + 180 + first_deg, degrees, 1);
    EXPECT_EQ(sections.at("scan_seen"), expected);
  };
  const auto avia = scan_of("Avia", {"a", {.x_m = 0.25, .yaw_deg = 90}, &model_named("Avia")},
                            {.range_m = {0.5, 1}});
  seen_from(avia, 55, 70);
  EXPECT_THAT(avia.at("scan_limits"), testing::ElementsAre(0.25, 1.25));
  seen_from(scan_of("Mid-360", {}, {.range_m = {0, 0.1}, .azimuth_deg = {-100, 20}}), -100, 120);
  seen_from(scan_of("Mid-360", {}, {.range_m = {0, 0.1}}, 0.5), 0, 0);
  seen_from(scan_of("Mid-360", {}, {}, 0, 1), 0, 0);
  // Nothing tells that this is an Avia, so only its points, which are all below the band, count.
  seen_from(scan_of("Avia", {}, {.azimuth_deg = {-9.99, 9.99}}), -10, 20);
}

TEST_P(Stages, EachDatagramsMeanReflectivityIsOfItsRealReturnsBeforeFilters) {
  for (const Traffic& traffic : inputs()) {
    std::vector<double> means;
    std::vector<std::int64_t> stamps;
    const Recipe recipe{.filters = {.range_m = {0, 5}}, .datagram_reflectivity = true};
    for (const Cloud& frame : frames_of({traffic}, {recipe})) {
      std::ranges::copy(frame.sections.at("datagram_reflectivity"), std::back_inserter(means));
      for (const double offset : frame.sections.at("datagram_time_offset_ns")) {
        stamps.push_back(frame.header.start_sensor_ns + std::llround(offset));
      }
    }
    const Traffic datagrams = without_imu(traffic);
    ASSERT_EQ(means.size(), datagrams.size());
    for (std::size_t i = 0; i < means.size(); ++i) {
      const Points points = decode_plainly({datagrams[i]});
      double sum = 0;
      for (const Point& point : points) {
        sum += point.intensity;
      }
      ASSERT_THAT(means[i],
                  testing::NanSensitiveDoubleNear(
                      points.empty() ? NAN : sum / static_cast<double>(points.size()), 2e-5));
      ASSERT_EQ(stamps[i], datagrams[i].stamp().count());
    }
  }
}

TEST_P(Stages, StreamsOfAnyRateHoldExactlyTheSamePoints) {
  std::vector<Traffic> traffics = inputs();
  traffics.push_back(simulate({.faults = {.loss = 0.02, .reorder = 0.05}}, 2100ms));
  for (const Traffic& traffic : traffics) {
    const Points at_10_hz = joined(frames_of({traffic}, {}));
    for (const Nanos period : {Nanos(10ms), Nanos(33'333'333), Nanos(2s)}) {
      const Clouds frames = frames_of({traffic}, {{.period = period}});
      EXPECT_EQ(difference(joined(frames), at_10_hz, 0), "") << period.count();
      EXPECT_GE(frames.size(), (traffic.back().time - traffic.front().time) / period);
    }
  }
}

TEST_P(Stages, AFrameThatIsOvertakenByTheNextKeepsItsOwnPoints) {
  const Traffic traffic = exact_traffic(2, 150);
  Traffic sent = traffic;
  for (Sent& late : std::span(sent).subspan(50, 25)) {
    late.time = traffic[85].time + 1us;
  }
  std::ranges::stable_sort(sent, {}, &Sent::time);
  EXPECT_EQ(difference(joined(frames_of({sent}, {{.period = 10ms}})), decode_plainly(traffic)), "");
}

TEST_P(Stages, AWindowHoldsTheDatagramsOfItsLength) {
  for (const auto& [period, window] : {std::pair(20ms, 100ms), {100ms, 250ms}, {1000ms, 4000ms}}) {
    Traffic traffic = exact_traffic(2, 2 * window / 400us + 700, 20s + 8ms);
    traffic.erase(traffic.begin() + 600, traffic.begin() + 700);
    const Clouds frames = frames_of({traffic}, {{.period = period, .window = window}});
    std::set<Nanos> ends;
    for (const Sent& sent : traffic) {
      ends.insert((sent.stamp() / period + 1) * period);
    }
    ASSERT_EQ(frames.size(), ends.size());
    for (auto end = ends.begin(); const Cloud& frame : frames) {
      const Traffic inside(std::ranges::lower_bound(traffic, *end - window, {}, &Sent::stamp),
                           std::ranges::lower_bound(traffic, *end, {}, &Sent::stamp));
      ++end;
      ASSERT_EQ(difference(frame.points, decode_plainly(inside)), "");
      EXPECT_EQ(frame.header.datagrams, inside.size());
      EXPECT_EQ(frame.header.start_sensor_ns, inside.front().stamp().count());
    }
    EXPECT_EQ(total(frames, &lidard_frame_header::lost_datagrams), 100);
  }
}

TEST_P(Stages, AWindowIsPartialUntilItIsFullAndSpansNoClockStep) {
  Traffic traffic = exact_traffic(2, 2000);
  for (Sent& sent : std::span(traffic).subspan(1000)) {
    sent.set_stamp(sent.stamp() - 5s);
  }
  TestFeed feed = feed_for({{.window = 300ms}});
  const Clouds& frames = feed.play_all(traffic);
  EXPECT_THAT(each(frames, &lidard_frame_header::datagrams),
              ElementsAre(250, 500, 750, 750, 250, 500, 750, 750));
  for (const Cloud& frame : frames) {
    EXPECT_EQ((frame.header.flags & LIDARD_FRAME_PARTIAL) != 0, frame.header.datagrams < 750);
  }
  EXPECT_EQ(feed.count(Count::returns), 2000 * 96);  // Each was decoded once.
}

TEST_P(Stages, FramesSayWhereTheSensorAndItsImuAre) {
  const Source avia{"a", {1, 2, 3, 0, 0, 90}, &model_named("Avia")};
  const auto sections = frames_of({exact_traffic(2, 20)}, {{}, {avia}}).at(0).sections;
  const auto are = [](const std::vector<double>& values) {
    return Pointwise(testing::DoubleNear(1e-6), values);
  };
  EXPECT_THAT(sections.at("sensor_origin"), are({1, 2, 3}));
  EXPECT_THAT(sections.at("sensor_rotation"), are({0, -1, 0, 1, 0, 0, 0, 0, 1}));
  EXPECT_THAT(sections.at("imu_position"), are({1.02326, 1.95835, 3.0284}));
  EXPECT_EQ(sections.at("sensor_name").at(0), 'a');
  EXPECT_TRUE(
      std::isnan(frames_of({exact_traffic(2, 20)}, {}).at(0).sections.at("imu_position").at(0)));
}

}  // namespace
}  // namespace lidard::test
