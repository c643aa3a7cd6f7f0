// Whole frames with one more stage, from host memory to a ring's slot.
#include <fmt/core.h>

#include <thread>

#include "client_lib/export/frame_files.hpp"
#include "tests/bench/bench.hpp"
#include "tests/bench/frame_input.hpp"

namespace lidard::bench {
namespace {

struct Cost {
  Samples whole, stage;
};

Cost measure(Device& device, FrameInput& input, std::string_view stage) {
  FrameMaker maker(device, input);
  Cost cost;
  for (int round = 0; round < 41; ++round) {
    std::this_thread::sleep_for(20ms);
    maker.warm_up();
    const Nanos start = steady_now();
    MadeFrame& made = maker.publish();
    cost.whole.add(steady_now() - start);
    if (round > 0) {
      cost.stage.add(made.times[stage]);
    }
  }
  return cost;
}

/// For the peers to be timed on.
void save_input(const Options& options, std::uint32_t datagrams, const std::string& path) {
  FrameInput input(options, {}, datagrams);
  HostDevice host;
  FrameMaker maker(host, input);
  FrameFiles files(path);
  const Outline outline = maker.publish().outline;
  files.write(FrameView({&outline.header, outline.table.data(),
                         reinterpret_cast<unsigned char*>(input.ring.slot(0).data())}));
  files.finish();
}

/// Whole frames on all of the host's cores, beside the same on one.
void compare_cores(const Options& options, Report& report) {
  const std::unique_ptr<Device> all = make_host_device();
  HostDevice one;
  const auto add_beside_one_core = [&](const std::string& what, std::string_view stage,
                                       FrameInput input) {
    report.add({fmt::format("{}, on {} cores", what, all->cores()),
                fmt::format("{} returns", input.slice.pieces.size() * input.traffic.size() * 96),
                measure(*all, input, stage).whole,
                Baseline{"one core", measure(one, input, stage).whole.median_us()}});
  };
  for (const std::uint32_t datagrams : {250U, 7500U}) {
    add_beside_one_core("voxel grid, 0.1 m", "voxel",
                        {options, {.voxel = VoxelGrid{0.1}}, datagrams});
    add_beside_one_core("mesh", "mesh", {options, {.mesh = MeshCut{}}, datagrams});
  }
  add_beside_one_core(
      "camera products, 1280x720", "guided",
      {options, {.camera = Camera{.lens = {{1280, 720}, 900, 900, 640, 360}}}, 250});
  add_beside_one_core("merging 32 sensors", "gather", {options, {}, 250, 32});
}

}  // namespace

void stages(const Options& options, Report& report) {
  const std::unique_ptr<Device> device = one_core_or(options.device);
  const test::Sandbox sandbox;
  const std::string cloud = sandbox.path("cloud.pcd");
  const Filters filters{.range_m = {0.5, 18},
                        .azimuth_deg = {-30, 30},
                        .dropped_noise = {"dust"},
                        .drop_boxes = {{Bounds{-1, 3}, Bounds{-1, 1}}}};
  // On a GPU a stage counts with all that its frame needs, transfers included.
  const auto row = [&](const std::string& what, std::string_view stage, FrameInput input) {
    const Cost cost = measure(*device, input, stage);
    return Row{what,
               fmt::format("{} returns", input.slice.pieces.size() * input.traffic.size() * 96),
               device->is_host() ? cost.stage : cost.whole};
  };
  const auto add_beside_peer = [&](Row own, const test::Words& words,
                                   std::optional<double> times_faster) {
    own.baseline = options.time_peer(words);
    own.target = times_faster ? std::optional(Target{Target::ratio_at_most, 1 / *times_faster})
                              : std::nullopt;
    report.add(own);
  };
  // The largest has about 600,000 real returns.
  for (const std::uint32_t datagrams : {25U, 250U, 2500U, 7500U}) {
    save_input(options, datagrams, cloud);
    report.add(row("collating", "collate", {options, {}, datagrams}));
    report.add(
        row("collating with four filters", "collate", {options, {.filters = filters}, datagrams}));
    report.add(row("deskew", "gather", {options, {.deskew = true}, datagrams}));
    report.add(row("scan", "scan", {options, {.scan = PlanarScan{{-1, 1}}}, datagrams}));
    const bool has_voxel_target = device->is_host() ? datagrams >= 250 : datagrams == 7500;
    for (const double leaf_m : {0.02, 0.1, 1.0}) {
      add_beside_peer(
          row(fmt::format("voxel grid, {} m", leaf_m), "voxel",
              {options, {.voxel = VoxelGrid{leaf_m}}, datagrams}),
          {"voxel", cloud, std::to_string(leaf_m)},
          has_voxel_target ? std::optional(device->is_host() ? 2.0 : 10.0) : std::nullopt);
    }
    add_beside_peer(
        row("mesh", "mesh", {options, {.mesh = MeshCut{}}, datagrams}), {"mesh", cloud},
        datagrams == 250 ? std::optional(device->is_host() ? 1.0 : 20.0) : std::nullopt);
  }
  if (device->is_host()) {
    compare_cores(options, report);
  }
  for (const std::uint32_t sensors : {2U, 8U, 32U}) {
    report.add(
        row(fmt::format("merging {} sensors", sensors), "gather", {options, {}, 250, sensors}));
  }
}

}  // namespace lidard::bench
