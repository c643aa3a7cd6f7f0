#include <numbers>

#include "tests/support/stage_test.hpp"

namespace lidard::test {
namespace {

using Deskew = StageTest;

INSTANTIATE_TEST_SUITE_P(On, Deskew, testing::ValuesIn(device_names()), StageTest::device_of);

bool is_deskewed(const Cloud& frame) { return (frame.header.flags & LIDARD_FRAME_DESKEWED) != 0; }

/// The farthest that a point of the wall at x = 20 m lies from it, once the frame is turned into
/// the yard. `zero` is the simulation's start on the frame's clock.
double wall_error(const Cloud& frame, Nanos zero, double turn_deg_s, int sensor = 0) {
  const Nanos instant = Nanos(frame.header.start_sensor_ns + frame.header.deskew_offset_ns) - zero;
  double worst = 0;
  int count = 0;
  for (const Point& point : frame.points) {
    const Point p =
        turned(point, {0, 0, 1}, to_seconds(instant) * turn_deg_s * std::numbers::pi / 180);
    if (p.sensor == sensor && p.x > 17 && std::abs(p.y) < 9 && p.z > -1) {
      worst = std::max(worst, std::abs(p.x - 20));
      ++count;
    }
  }
  EXPECT_GT(count, 1000);
  return worst;
}

TEST_P(Deskew, TurningAt90DegreesASecondAWall20MetresAwayIsFlat) {
  const Pose pose{1.2, 0.3, 0.5, 180, 4, -15};
  // Without range noise, every point must be on the wall.
  const Traffic traffic =
      simulate({.optics = {.noise_m = 0, .pose = pose, .turn_deg_s = 90}}, 320ms);
  for (const Nanos window : {100ms, 300ms}) {
    const Cloud frame =
        frames_of({traffic}, {{.window = window, .deskew = true}, {{"a", pose}}}).at(2);
    EXPECT_TRUE(is_deskewed(frame));
    EXPECT_LT(wall_error(frame, 20s, 90), 0.01);
  }
  const Cloud skewed = frames_of({traffic}, {{}, {{"a", pose}}}).at(2);
  EXPECT_FALSE(is_deskewed(skewed));
  EXPECT_GT(wall_error(skewed, 20s, 90), 0.5);
}

TEST_P(Deskew, OneGyroServesASensorWithoutAny) {
  const Sources sources{{"mid", {0, 1, 0, 0, 0, -20}}, {"avia", {0.5, -1, 0, 90, 0, 0}}};
  const Clouds frames =
      frames_of({simulate({.model = &model_named("Mid-70"),
                           .optics = {.noise_m = 0, .pose = sources[0].pose, .turn_deg_s = 90}},
                          320ms),
                 simulate({.optics = {.noise_m = 0, .pose = sources[1].pose, .turn_deg_s = 90},
                           .clock = {.steps = {{0s, 555s}}}},
                          320ms)},
                {{.deskew = true}, sources});
  EXPECT_LT(wall_error(frames.at(2), TestFeed::utc_at_start, 90, 0), 0.01);
  EXPECT_LT(wall_error(frames.at(2), TestFeed::utc_at_start, 90, 1), 0.01);
}

/// Replaces the IMU's data by a turn about one axis, at a rate that grows evenly.
Traffic with_gyro(Traffic traffic, const Vector3& axis, double rate, double acceleration) {
  traffic = without_imu(traffic);
  const Sent first = traffic.front();
  const Nanos length = traffic.back().stamp() - first.stamp();
  for (Nanos time = -4ms; time < length + 10ms; time += 5ms) {
    Bytes bytes(first.bytes.begin(), first.bytes.begin() + 9);
    const double now = rate + acceleration * to_seconds(time);
    append(bytes, gen1::imu_type, first.stamp() + time + 5ms,
           to_floats({axis[0] * now, axis[1] * now, axis[2] * now}), to_floats({}));
    const auto place =
        std::ranges::lower_bound(traffic, first.stamp() + time + 5ms, {}, &Sent::stamp);
    traffic.insert(place, {place[-1].time, bytes});
  }
  return traffic;
}

TEST_P(Deskew, AgreesWithTheExactRotation) {
  const Vector3 axis{0.48, -0.6, 0.64};
  constexpr double rate = 2;
  constexpr double acceleration = -0.5;
  for (const Traffic& input : inputs()) {
    const Traffic traffic = with_gyro(input, axis, rate, acceleration);
    const auto angle = [&](std::int64_t time_ns) {
      const double t = to_seconds(Nanos(time_ns) - traffic.front().stamp() - 5ms);
      return rate * t + acceleration * t * t / 2;
    };
    const Clouds plain = frames_of({traffic}, {});
    const Clouds frames = frames_of({traffic}, {{.deskew = true}});
    for (std::size_t k = 1; k < frames.size(); ++k) {
      ASSERT_TRUE(is_deskewed(frames[k]));
      const lidard_frame_header& header = frames[k].header;
      Points expected = plain.at(k).points;
      for (Point& p : expected) {
        p = turned(p, axis,
                   angle(p.time_ns) - angle(header.start_sensor_ns + header.deskew_offset_ns));
      }
      // Holding the last rate for 5 ms costs 6e-6 rad here, which is 0.5 mm at 80 m.
      EXPECT_EQ(difference(frames[k].points, expected, 7e-4), "");
    }
  }
}

TEST_P(Deskew, ARealImuCoversItsSensorsFrames) {
  const auto path = real_data("captures/tele15.pcap");
  if (!path) {
    GTEST_SKIP() << "LIDARD_TEST_DATA is not set";
  }
  const Clouds frames = frames_of({read_traffic(*path)}, {{.deskew = true}});
  EXPECT_TRUE(std::all_of(frames.begin() + 1, frames.end(), is_deskewed));
}

TEST_P(Deskew, AFrameThatTheGyroDoesNotCoverIsLeftAloneAndSaysSo) {
  Traffic traffic = simulate({.optics = {.turn_deg_s = 90}}, 600ms);
  std::erase_if(traffic, [](const Sent& sent) {
    const Nanos t = sent.time;
    return sent.is_imu() &&
           ((t > 130ms && t < 170ms) || (t > 230ms && t < 245ms) || (t > 375ms && t <= 400ms));
  });
  for (Sent& sent : traffic) {
    if (sent.is_imu() && sent.time > 520ms) {
      std::fill_n(&sent.bytes[18], 4, 0xFF);  // Not a number.
    }
  }
  const Clouds plain = frames_of({traffic}, {});
  TestFeed feed = feed_for({{.deskew = true}});
  const Clouds& frames = feed.play_all(traffic);
  const std::array expected{true, false, true, false, true, false};
  for (std::size_t k = 0; k < expected.size(); ++k) {
    EXPECT_EQ(is_deskewed(frames.at(k)), expected[k]) << k;
    EXPECT_EQ(difference(frames[k].points, plain[k].points, 0).empty(), !expected[k]) << k;
  }
  EXPECT_EQ(feed.count(Count::not_deskewed), std::ranges::count(frames, false, is_deskewed));
}

}  // namespace
}  // namespace lidard::test
