#include <gmock/gmock.h>

#include "kernels/device_choice.hpp"
#include "tests/support/baseline_kernel.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/test_feed.hpp"

namespace lidard::test {
namespace {

constexpr std::array<std::uint8_t, 8> point_types{0, 1, 2, 3, 4, 5, 7, 8};

class Kernels : public testing::TestWithParam<std::string> {
 protected:
  static Clouds collate(const Traffic& traffic, const TestFeed::Options& options = {}) {
    return TestFeed(options, choose_device(GetParam()).device).play_all(traffic);
  }

  static Points expected(const Traffic& traffic) {
    return traffic[0].bytes[9] < 2 ? decode_plainly(traffic, 10'000, 1) : decode_plainly(traffic);
  }
};

INSTANTIATE_TEST_SUITE_P(On, Kernels, testing::ValuesIn(device_names()),
                         [](const auto& each) { return each.param; });

TEST_P(Kernels, EveryTypeEqualsAPlainDecoder) {
  for (const std::uint8_t type : point_types) {
    const Traffic traffic = exact_traffic(type, 301, 20s, {.empty_share = 0.2, .dust_share = 0.5});
    EXPECT_EQ(difference(joined(collate(traffic)), expected(traffic)), "") << int{type};
  }
}

TEST_P(Kernels, RandomBytesDecodeAsThePlainDecoderSays) {
  std::mt19937 random(7);
  for (const std::uint8_t type : point_types) {
    Traffic traffic = exact_traffic(type, 40);
    for (Sent& sent : traffic) {
      // Mostly zeros, so that there are empty returns, and returns with one small coordinate.
      std::generate(sent.bytes.begin() + 18, sent.bytes.end(),
                    [&] { return random() % 4 == 0 ? random() : 0; });
    }
    // Such ranges reach 4,000 km, where floats are 0.25 m apart and an angle's rounding moves 2 m.
    EXPECT_EQ(difference(joined(collate(traffic)), expected(traffic), 4), "") << int{type};
  }
}

TEST_P(Kernels, TheProtocolsSphericalExampleComesOutRight) {
  Traffic traffic = exact_traffic(3, 1, 20s, {.empty_share = 1});
  std::ranges::copy(Bytes{0x10, 0x27, 0, 0, 0x40, 0x1F, 0xB8, 0x88, 0x64, 0x10},
                    traffic[0].bytes.begin() + 18);
  EXPECT_EQ(difference(joined(collate(traffic)),
                       {{9.69846, -1.71010, 1.73648, 100, 20'000'000'000, 0x10, 0}}),
            "");
}

TEST_P(Kernels, AFrameOfOnlyEmptyReturnsHasNoPoints) {
  const Clouds frames = collate(exact_traffic(2, 250, 20s, {.empty_share = 1}));
  ASSERT_EQ(frames.size(), 1);
  EXPECT_EQ(frames[0].header.points, 0);
  EXPECT_EQ(frames[0].header.datagrams, 250);
}

TEST_P(Kernels, ALargeFrameKeepsItsOrder) {
  const Traffic traffic = exact_traffic(7, 3001, 20s, {.dust_share = 0.5});
  const Clouds frames = collate(traffic, {{.period = 1s}});
  ASSERT_EQ(frames.size(), 1);
  EXPECT_EQ(difference(frames[0].points, expected(traffic)), "");
}

TEST_P(Kernels, EmptyReturnsGoBeforeThePose) {
  for (const std::uint8_t type : {std::uint8_t{2}, std::uint8_t{5}}) {
    const Traffic traffic = exact_traffic(type, 250, 20s, {.empty_share = 0.4});
    Points moved = expected(traffic);
    for (Point& p : moved) {
      // Roll, pitch and yaw of 90° each take (x, y, z) to (z, y, -x).
      p = {p.z + 1.2, p.y - 0.5, -p.x + 1.6, p.intensity, p.time_ns, p.tag, p.line};
    }
    const Points points =
        joined(collate(traffic, {.sources = {{.pose = {1.2, -0.5, 1.6, 90, 90, 90}}}}));
    EXPECT_EQ(difference(points, moved), "");
    EXPECT_LT(points.size(), 24'000 * 0.6);
    for (const Point& p : points) {
      ASSERT_GT(std::hypot(p.x - 1.2, p.y + 0.5, p.z - 1.6), 0.1);
    }
  }
}

TEST_P(Kernels, EachDatagramIsDecodedByItsOwnType) {
  Traffic traffic;
  Nanos time{};
  for (const int type : {2, 7, 3, 4, 8, 5, 2}) {
    const Nanos start = time;
    for (Sent sent : exact_traffic(static_cast<std::uint8_t>(type), 40, 20s + start)) {
      time = sent.time += start;
      traffic.push_back(sent);
    }
  }
  const Clouds frames = collate(traffic);
  ASSERT_EQ(frames.size(), 1);
  EXPECT_EQ(frames[0].header.lost_datagrams, 0);
  EXPECT_EQ(difference(frames[0].points, expected(traffic)), "");
}

TEST_P(Kernels, CartesianTypesAgreeWithTheBaselineKernel) {
  const auto path = real_data("baseline/collate.cl");
  if (!path) {
    GTEST_SKIP() << "LIDARD_TEST_DATA is not set";
  }
  for (const int type : {0, 2, 4, 7}) {
    const Traffic traffic =
        exact_traffic(static_cast<std::uint8_t>(type), 100, 20s, {.dust_share = 0.5});
    const Points ours = joined(collate(traffic));
    BaselineKernel baseline(*path, traffic);
    Points theirs;
    for (const lidard_point& p : baseline.run()) {
      if (p.x != 0 || p.y != 0 || p.z != 0) {
        // It gives no time, tag or line.
        Point point = ours.at(theirs.size());
        std::tie(point.x, point.y, point.z) = std::tuple(p.x, p.y, p.z);
        point.intensity = p.intensity;
        theirs.push_back(point);
      }
    }
    EXPECT_EQ(difference(ours, theirs), "") << type;
  }
}

}  // namespace
}  // namespace lidard::test
