#include <bit>

#include "daemon/pipeline/stages/stage_list.hpp"
#include "kernels/stages/voxel.hpp"

namespace lidard {
namespace {

static_assert(max_frame_returns <= kernel::max_voxel_points);

/// At most half full, and within the 24 bits of the hash that entries do not hold.
std::uint32_t table_entries(std::uint32_t points) {
  return std::min(std::bit_ceil(2 * points), 1U << 24U);
}

/// Thins a cloud to one point for each voxel.
class VoxelStage final : public Stage {
 public:
  VoxelStage(const VoxelGrid& grid, std::uint32_t max_points)
      : max_points_(max_points),
        job_{.per_leaf = 1 / static_cast<float>(grid.leaf_m), .min_points = grid.min_points} {}

  bool makes_cloud() const override { return true; }

  void plan(FramePlan& plan) const override { plan.add_per_point(voxel_points_section); }

  void reserve(Workspace& space) override {
    job_.table_at = space.reserve<kernel::uint>(table_entries(max_points_));
    job_.sums_at = space.reserve<kernel::VoxelSum>(max_points_);
    job_.notes_at = space.reserve<kernel::uint>(max_points_);
  }

  void run(FrameWork& work) override {
    const std::uint32_t count = work.points.count;
    job_.from = work.points.at;
    job_.points = count;
    job_.table_mask = table_entries(count) - 1;
    job_.to = work.new_cloud.at;
    job_.counts_at = work.offset_of(voxel_points_section);

    Device& device = work.device();
    Buffer& memory = work.space.work();
    device.enter("voxel");
    device.fill(memory, job_.table_at, table_entries(count) * sizeof(kernel::uint), 0xFF);
    for (const auto& step : {kernel::voxel_hash, kernel::voxel_claim, kernel::voxel_add}) {
      device.map(step, job_, memory, memory, count);
    }
    const std::uint32_t at = tally_at(work.made.outline);
    device.compact(kernel::voxel, job_, memory, work.frame, {0, kernel::rows_for(count), 0, at});
    work.take_new_cloud(checked_count(work.space.read_tally(work.frame, at).end_output, count));
  }

 private:
  std::uint32_t max_points_;
  kernel::VoxelJob job_;
};

}  // namespace

std::unique_ptr<Stage> voxel_stage(const StageSetup& setup) {
  const std::optional<VoxelGrid>& grid = setup.recipe.voxel;
  return grid ? std::make_unique<VoxelStage>(*grid, setup.limits.returns) : nullptr;
}

}  // namespace lidard
