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
extern const Map<MeshJob> mesh_aim;
extern const Map<MeshJob> mesh_scatter;
extern const Map<MeshJob> mesh_rows;
extern const Map<MeshJob> mesh_columns;
extern const Compaction<MeshJob> mesh_corners;
extern const Map<MeshJob> mesh_candidates;
extern const Map<MeshJob> mesh_edges;
extern const Compaction<MeshJob> mesh_faces;
extern const Map<MeshJob> mesh_normals;

extern const Map<CameraJob> project;
extern const Map<CameraJob> colour;
extern const Map<CameraJob> guided_moments;
extern const Map<CameraJob> guided_models;
extern const Map<CameraJob> guided_blend;
extern const Map<CameraJob> guided_fill;
extern const Map<CameraJob> back_project;
extern const Map<TensorJob> pack;

/// Pixels in a strip on this processor.
uint host_lanes();

/// The rows of a compaction over a plain array.
constexpr uint rows_for(uint items) { return (items + max_columns - 1) / max_columns; }

}  // namespace lidard::kernel
