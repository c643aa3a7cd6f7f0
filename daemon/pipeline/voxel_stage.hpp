#pragma once

#include "daemon/pipeline/recipe.hpp"
#include "daemon/pipeline/workspace.hpp"

namespace lidard {

/// Thins a cloud to one point a voxel.
class VoxelStage {
 public:
  VoxelStage(Workspace& space, const VoxelGrid& grid, std::uint32_t max_points, bool with_sensor);

  /// Where to put the points before `run`.
  Points input(std::uint32_t count) const { return {space_.work(), job_.from, count}; }

  /// `to.count` is the input's. Waits, and returns the number of voxels.
  std::uint32_t run(const Points& to, std::uint32_t counts_at, std::uint32_t tally_at);

 private:
  Workspace& space_;
  kernel::VoxelJob job_;
};

}  // namespace lidard
