// Whole frames with one more stage, from host memory to a ring's slot.
#include <fmt/core.h>

#include <thread>

#include "client_lib/export/frame_files.hpp"
#include "daemon/service/devices.hpp"
#include "tests/bench/bench.hpp"
#include "tests/bench/frame_input.hpp"

namespace lidard::bench {
namespace {

struct Cost {
  Samples whole, stage;
  std::uint32_t points = 0;
};

Cost measure(Device& device, FrameInput& input, Stage stage) {
  Pipeline pipeline(device, input.plan.recipe, input.plan.sources);
  input.prepare(pipeline);
  Cost cost;
  for (int round = 0; round < 41; ++round) {
    std::this_thread::sleep_for(20ms);
    pipeline.warm_up();
    const Nanos start = steady_now();
    cost.points = input.publish(pipeline).header.points;
    cost.whole.add(steady_now() - start);
    if (round > 0) {
      cost.stage.add(pipeline.stage_times()[stage]);
    }
  }
  return cost;
}

/// For other programs to be timed on.
void save_input(std::uint32_t datagrams, const std::string& folder) {
  FrameInput input({}, datagrams);
  HostDevice host;
  Pipeline pipeline(host, input.plan.recipe, input.plan.sources);
  FrameFiles files(fmt::format("{}/{}.pcd", folder, datagrams * 96));
  const Outline outline = input.publish(pipeline);
  files.write(FrameView({&outline.header, outline.table.data(),
                         reinterpret_cast<unsigned char*>(input.ring.slot(0).data())}));
  files.finish();
}

}  // namespace

void stages(const Options& options) {
  const std::unique_ptr<Device> device = open_device(options.device);
  fmt::print(
      "\nOne frame with one stage on device {}, in µs, after 20 ms of rest and a warm-up chain.\n"
      "Whole includes decoding and transfers. The stage's own time is by the device's clock.\n"
      "{:<22}{:>9}{:>9}{:>11}{:>8}{:>8}\n",
      device->name(), "stage", "returns", "points", "whole p50", "p99", "stage");
  const auto row = [&](const std::string& what, Stage stage, const Recipe& recipe,
                       std::uint32_t datagrams, std::uint32_t sensors = 1) {
    FrameInput input(recipe, datagrams, sensors);
    Cost cost = measure(*device, input, stage);
    fmt::print("{:<22}{:>9}{:>9}{:>11.0f}{:>8.0f}{:>8.0f}\n", what, datagrams * sensors * 96,
               cost.points, cost.whole.median_us(), cost.whole.p99_us(), cost.stage.median_us());
  };
  const Filters filters{.range_m = {0.5, 18},
                        .azimuth_deg = {-30, 30},
                        .dropped_noise = {"dust"},
                        .drop_boxes = {{Bounds{-1, 3}, Bounds{-1, 1}}}};
  // The largest has about 600,000 real returns.
  for (const std::uint32_t datagrams : {250U, 1250U, 7500U}) {
    row("none", Stage::collate, {}, datagrams);
    row("four filters", Stage::collate, {.filters = filters}, datagrams);
    row("deskew", Stage::gather, {.deskew = true}, datagrams);
    row("scan", Stage::scan, {.scan = PlanarScan{{-1, 1}}}, datagrams);
    for (const double leaf_m : {0.02, 0.1, 1.0}) {
      row(fmt::format("voxel grid, {} m", leaf_m), Stage::voxel, {.voxel = VoxelGrid{leaf_m}},
          datagrams);
    }
    row("mesh", Stage::mesh, {.mesh = MeshCut{}}, datagrams);
    if (!options.save_inputs.empty()) {
      save_input(datagrams, options.save_inputs);
    }
  }
  for (const std::uint32_t sensors : {2U, 8U, 32U}) {
    row(fmt::format("merge of {}", sensors), Stage::gather, {}, 250, sensors);
  }
}

}  // namespace lidard::bench
