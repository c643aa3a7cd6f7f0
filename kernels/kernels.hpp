// The kernels of cl/, as a Device takes them.
#pragma once

#include "kernels/device.hpp"

namespace lidard::kernel {

extern const Compaction<CollateJob> collate;
extern const Compaction<FilterJob> filter;
extern const Map<ReflectivityJob> mean_reflectivity;
extern const Map<GatherJob> unroll;
extern const Map<GatherJob> merge;
extern const Map<ScanJob> scan;
extern const Map<VoxelJob> voxel_hash;
extern const Map<VoxelJob> voxel_claim;
extern const Map<VoxelJob> voxel_add;
extern const Compaction<VoxelJob> voxel;

/// The rows of a compaction over a plain array.
constexpr uint rows_for(uint items) { return (items + max_columns - 1) / max_columns; }

}  // namespace lidard::kernel
