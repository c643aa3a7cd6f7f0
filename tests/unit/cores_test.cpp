// The host's results do not depend on how many cores share the work.
#include <gmock/gmock.h>

#include <ranges>

#include "tests/support/test_feed.hpp"

namespace lidard::test {
namespace {

#ifndef __SANITIZE_THREAD__  // It cannot see how TBB orders its threads.

TEST(Cores, EveryStageGivesTheSameBitsOnEightAsOnOne) {
  const Camera camera{
      .lens = {{160, 300}, 120, 120, 80, 150}, .median = true, .takes_images = false};
  const std::vector<Traffic> traffics{simulate({.optics = {.dust_share = 0.3}}, 250ms),
                                      simulate({.seed = 2}, 250ms)};
  const Recipe single{.filters = {.dropped_noise = {"dust"}},
                      .scan = PlanarScan{},
                      .mesh = MeshCut{},
                      .camera = camera};
  const Recipe merged{.window = 150ms,
                      .deskew = true,
                      .voxel = VoxelGrid{0.2},
                      .datagram_reflectivity = true,
                      .mesh = MeshCut{}};
  for (const std::size_t sensors : {1, 2}) {
    const Recipe& recipe = sensors == 1 ? single : merged;
    const auto frames_on = [&](std::unique_ptr<Device> device) {
      TestFeed feed({recipe, Sources(sensors)}, std::move(device));
      feed.play_together(
          {traffics.begin(), traffics.begin() + static_cast<std::ptrdiff_t>(sensors)});
      return feed.finish();
    };
    const Clouds one = frames_on(std::make_unique<HostDevice>());
    const Clouds eight = frames_on(std::make_unique<HostDevice>(8, HostDevice::Sharing::always));
    ASSERT_EQ(eight.size(), one.size());
    EXPECT_EQ(difference(joined(eight), joined(one), 0), "");
    EXPECT_EQ(each(eight, &lidard_frame_header::filtered_points),
              each(one, &lidard_frame_header::filtered_points));
    for (const auto& [a, b] : std::views::zip(eight, one)) {
      for (const auto& [name, values] : b.sections) {
        EXPECT_TRUE(std::ranges::equal(a.sections.at(name), values, {},
                                       std::bit_cast<std::uint64_t, double>,
                                       std::bit_cast<std::uint64_t, double>))
            << name;
      }
    }
    EXPECT_GT(one.at(1).sections.at("triangles").size(), 1000);
  }
}

#endif

TEST(BatchPool, ShrinksAgainAfterAStall) {
  BatchPool pool({}, 100ms);
  std::vector<BatchPool::Handle> backlog;
  while (backlog.size() < 20) {
    backlog.push_back(pool.take());
  }
  const std::weak_ptr<const Pages> spare = backlog.back()->memory();
  HostDevice host;
  Workspace space(host);
  space.shared(backlog.back()->memory());
  backlog.clear();
  for (int frame = 0; frame < 50; ++frame) {
    pool.take();
  }
  EXPECT_EQ(pool.batches().size(), 3);
  EXPECT_TRUE(spare.expired());
}

}  // namespace

}  // namespace lidard::test
