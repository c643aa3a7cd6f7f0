#include "daemon/pipeline/voxel_stage.hpp"

#include "kernels/kernels.hpp"

namespace lidard {
namespace {

/// At most half full, and within the 24 bits of the hash that entries do not hold.
std::uint32_t table_entries(std::uint32_t points) {
  return std::min(std::bit_ceil(2 * points), 1U << 24U);
}

}  // namespace

VoxelStage::VoxelStage(Workspace& space, const VoxelGrid& grid, std::uint32_t max_points,
                       bool with_sensor)
    : space_(space),
      job_{.from = space.reserve_cloud(max_points, with_sensor),
           .table_at = space.reserve<kernel::uint>(table_entries(max_points)),
           .sums_at = space.reserve<kernel::VoxelSum>(max_points),
           .notes_at = space.reserve<kernel::uint>(max_points),
           .per_leaf = 1 / static_cast<float>(grid.leaf_m),
           .min_points = grid.min_points} {}

std::uint32_t VoxelStage::run(const Points& to, std::uint32_t counts_at, std::uint32_t tally_at) {
  job_.points = to.count;
  job_.table_mask = table_entries(to.count) - 1;
  job_.to = to.at;
  job_.counts_at = counts_at;
  Device& device = space_.device();
  Buffer& work = space_.work();
  device.enter(Stage::voxel);
  device.fill(work, job_.table_at, table_entries(to.count) * sizeof(kernel::uint), 0xFF);
  for (const auto& step : {kernel::voxel_hash, kernel::voxel_claim, kernel::voxel_add}) {
    device.map(step, job_, work, work, to.count);
  }
  device.compact(kernel::voxel, job_, work, to.buffer,
                 {0, kernel::rows_for(to.count), 0, tally_at});
  return checked_count(space_.read_tally(to.buffer, tally_at).end_output, to.count);
}

}  // namespace lidard
