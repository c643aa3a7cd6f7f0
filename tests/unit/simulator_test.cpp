#include <gmock/gmock.h>

#include <numbers>
#include <set>

#include "daemon/sim/simulation.hpp"
#include "tests/support/cloud.hpp"

namespace lidard::test {
namespace {

double degrees(double y, double x) { return std::atan2(y, x) * 180 / std::numbers::pi; }

double distance_to(const sim::Box& box, const sim::Vector& p) {
  double outside = -1e9;
  for (std::size_t i = 0; i < 3; ++i) {
    outside = std::max({outside, box.low[i] - p[i], p[i] - box.high[i]});
  }
  return std::abs(outside);
}

Points scan(const sim::UnitPlan& plan, Nanos duration) {
  return decode_plainly(simulate(plan, duration));
}

TEST(Simulator, WithoutNoiseEveryPointLiesOnTheSceneAndInTheView) {
  for (const LivoxModel& model : gen1::models) {
    double widest = 0;
    for (const Point& p : scan({.model = &model, .optics = {.noise_m = 0}}, 100ms)) {
      const auto& [x, y, z] = sim::ball_centre;
      ASSERT_LT(std::min({distance_to(sim::yard, {p.x, p.y, p.z}),
                          distance_to(sim::crate, {p.x, p.y, p.z}),
                          std::abs(std::hypot(p.x - x, p.y - y, p.z - z) - sim::ball_radius)}),
                0.001);
      ASSERT_LE(std::abs(degrees(p.z, std::hypot(p.x, p.y))), model.vertical_fov_deg / 2 + 0.05);
      widest = std::max(widest, std::abs(degrees(p.y, p.x)));
    }
    EXPECT_NEAR(widest / (model.horizontal_fov_deg / 2), 0.95, 0.051) << model.name;
  }
}

TEST(Simulator, ThePatternFillsInWithTime) {
  const auto cells = [](Nanos duration) {
    std::set<std::pair<int, int>> seen;
    for (const Point& p : scan({.model = &model_named("Mid-40")}, duration)) {
      seen.emplace(std::lround(degrees(p.y, p.x) * 5), std::lround(degrees(p.z, p.x) * 5));
    }
    return seen.size();
  };
  EXPECT_GT(cells(400ms), cells(100ms) * 5 / 2);
}

TEST(Simulator, RangeNoiseHasTheGivenSigma) {
  double squares = 0;
  int count = 0;
  for (const Point& p : scan({.model = &model_named("Tele-15")}, 100ms)) {
    if (p.intensity == 60) {
      squares += (p.x - 20) * (p.x - 20);
      ++count;
    }
  }
  EXPECT_NEAR(std::sqrt(squares / count), 0.02, 0.001);
}

TEST(Simulator, AMid100IsThreeUnitsWithOneSerial) {
  const auto heads = sim::multiply({.model = &model_named("Mid-100")}, 1);
  ASSERT_EQ(heads.size(), 3);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(heads[i].serial, "SIMULATED00001" + std::to_string(i + 1));
    EXPECT_EQ(heads[i].address.octets[3], 2 + i);
    EXPECT_EQ(simulate(heads[i], 2ms).at(0).bytes[2], i + 1);
  }
}

}  // namespace
}  // namespace lidard::test
