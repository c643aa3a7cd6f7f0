// Oclgrind interprets the kernels, and reports races, wild accesses and misuse of the API.
#include <gmock/gmock.h>

#include "daemon/drivers/livox/self_test.hpp"
#include "daemon/pipeline/device_trial.hpp"
#include "kernels/device_choice.hpp"
#include "tests/stress/length.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/test_feed.hpp"

namespace lidard::test {
namespace {

/// Untested, since the self-test's size takes the interpreter minutes.
std::unique_ptr<Device> interpreter() {
  const DeviceOffer offer = find_devices().front();
  EXPECT_THAT(offer.name, testing::HasSubstr("Oclgrind"));
  return offer.open();
}

void expect_the_hosts_points(const TestFeed::Options& options, const Traffic& traffic) {
  EXPECT_EQ(difference(joined(TestFeed(options, interpreter()).play_all(traffic)),
                       joined(TestFeed(options).play_all(traffic))),
            "");
}

/// The next test runs this one.
TEST(Oclgrind, DISABLED_Tour) {
  const Lens lens{{21, 9}, 15, 15, 10, 4, {-0.1, 0.01, 0.001, 0.001}};
  const Recipe plain{.period = 10ms, .window = 10ms};
  Recipe full = plain;
  full.window = 15ms;
  full.filters.range_m = {1, 30};
  full.scan = PlanarScan{.bearings = 9};
  full.voxel = VoxelGrid{1};
  full.mesh = MeshCut{.edge_deg = 30};
  full.camera = Camera{.lens = lens, .radius = Camera::max_radius};
  expect_the_hosts_points({plain}, exact_traffic(8, 3));
  expect_the_hosts_points({full}, exact_traffic(2, 2));
  if (short_or_long(false, true)) {
    for (const std::uint8_t type : Bytes{0, 1, 2, 3, 4, 5, 7}) {
      expect_the_hosts_points({plain}, exact_traffic(type, 3));
    }
    expect_the_hosts_points({plain},
                            simulate({.model = &model_named("HAP"), .in_centimetres = true}, 1ms));
    expect_the_hosts_points({full}, scattered_traffic(80, 20));
    try_all_stages(*interpreter());
    self_test(*interpreter());
  }
}

TEST(Oclgrind, FindsNoFaultInAnyKernelWithWorkGroupsOfAtMost256) {
  const Sandbox sandbox;
  // Its optimiser makes an intrinsic that its interpreter lacks.
  Process tour({"/usr/bin/oclgrind", "--data-races", "--check-api", "--max-wgsize", "256",
                "--max-errors", "10", "--build-options", "-cl-opt-disable", "--log",
                sandbox.path("log"), program("stress-tests"), "--gtest_also_run_disabled_tests",
                "--gtest_filter=Oclgrind.DISABLED_Tour"});
  EXPECT_EQ(tour.wait(2h), 0) << tour.out() << tour.err();
  EXPECT_THAT(tour.out(), testing::HasSubstr("PASSED  ] 1 test"));
  EXPECT_EQ(read_file(sandbox.path("log")) + tour.err(), "");
}

}  // namespace
}  // namespace lidard::test
