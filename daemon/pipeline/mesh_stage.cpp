#include "daemon/pipeline/mesh_stage.hpp"

#include <numbers>

#include "kernels/kernels.hpp"

namespace lidard {
namespace {

/// Half as many again as a planar triangulation has, for those that repeat a triangle.
std::uint32_t max_corners(std::uint32_t points) { return 3 * points + 64; }

/// More than the candidates' edges, and over twice as many as they usually have.
std::uint32_t edge_entries(std::uint32_t corners) { return std::bit_ceil(6 * corners + 16); }

kernel::Viewpoint viewpoint_of(const Source& source) {
  const Mount mount(source.pose);
  const auto& [x, y, z] = mount.axes();
  return {
      {to_float4({x[0], y[0], z[0]}), to_float4({x[1], y[1], z[1]}), to_float4({x[2], y[2], z[2]})},
      to_float4(mount.origin())};
}

}  // namespace

MeshStage::MeshStage(Workspace& space, const MeshCut& cut, const Sources& sources,
                     std::uint32_t max_points)
    : space_(space),
      max_edge_deg_(cut.edge_deg),
      sensors_(sources.size()),
      job_{.viewpoints_at = space.reserve<kernel::Viewpoint>(sensors_),
           .surveys_at = space.reserve<kernel::Survey>(sensors_),
           .charts_at = space.reserve<kernel::Chart>(sensors_),
           .rays_at = space.reserve<kernel::float4>(max_points),
           .angles_at = space.reserve<std::array<float, 2>>(max_points),
           .bits_at = space.reserve<kernel::uint>(max_atlas_cells(max_points, sensors_) / 32 + 1),
           .sites_at = space.reserve<kernel::uint>(max_atlas_cells(max_points, sensors_)),
           .nearest_at = space.reserve<kernel::uint>(max_atlas_cells(max_points, sensors_)),
           .costs_at = space.reserve<float>(max_atlas_cells(max_points, sensors_)),
           .corners_at = space.reserve<kernel::uint>(max_corners(max_points)),
           .candidates_at = space.reserve<std::array<kernel::Triangle, 2>>(max_corners(max_points)),
           .edges_at = space.reserve<kernel::uint>(edge_entries(max_corners(max_points))),
           .max_chord = static_cast<float>(2 * std::sin(cut.edge_deg * std::numbers::pi / 360)),
           .noise_m = static_cast<float>(cut.noise_m),
           .slope = static_cast<float>(cut.slope)},
      tally_at_(space.reserve<kernel::Tally>(1)) {
  std::ranges::transform(sources, std::back_inserter(viewpoints_), viewpoint_of);
}

std::uint32_t MeshStage::run(const Points& points, const Target& target) {
  Device& device = space_.device();
  Buffer& work = space_.work();
  Buffer& frame = points.buffer;
  job_.cloud = points.at;
  job_.points = points.count;
  job_.normals_at = target.normals_at;
  job_.triangles_at = target.triangles_at;
  job_.max_triangles = max_triangles(points.count);
  device.enter(Stage::mesh);
  device.fill(frame, job_.normals_at, points.count * sizeof(std::array<float, 3>), 0);

  survey(frame);
  if (atlas_.cells() == 0) {
    return 0;
  }
  find_corners(frame);
  job_.edges_mask = edge_entries(job_.corners) - 1;
  device.map(kernel::mesh_candidates, job_, work, frame, job_.corners);
  device.fill(work, job_.edges_at, edge_entries(job_.corners) * sizeof(kernel::uint), 0xFF);
  device.map(kernel::mesh_edges, job_, work, frame, 2 * job_.corners);
  device.compact(kernel::mesh_faces, job_, work, frame,
                 {0, kernel::rows_for(2 * job_.corners), 0, target.tally_at});
  device.map(kernel::mesh_normals, job_, work, frame, points.count);
  return std::min(space_.read_tally(frame, target.tally_at).end_output, job_.max_triangles);
}

void MeshStage::survey(Buffer& frame) {
  Device& device = space_.device();
  Buffer& work = space_.work();
  device.write(work, job_.viewpoints_at, std::as_bytes(std::span(viewpoints_)));
  device.fill(work, job_.surveys_at, sensors_ * sizeof(kernel::Survey), 0);
  device.map(kernel::mesh_aim, job_, work, frame, job_.points);
  atlas_ = plan_atlas(space_.read<kernel::Survey>(work, job_.surveys_at, sensors_), job_.points,
                      max_edge_deg_);
  viewpoints_.clear();
}

void MeshStage::find_corners(Buffer& frame) {
  Device& device = space_.device();
  Buffer& work = space_.work();
  const auto cells = static_cast<std::uint32_t>(atlas_.cells());
  job_.width = atlas_.width;
  job_.height = atlas_.height;
  job_.reach = atlas_.reach;
  job_.corners = max_corners(job_.points);
  device.write(work, job_.charts_at, std::as_bytes(std::span(atlas_.charts)));
  device.fill(work, job_.bits_at, cells / 8, 0);
  device.fill(work, job_.sites_at, cells * sizeof(kernel::uint), 0);
  device.map(kernel::mesh_scatter, job_, work, frame, job_.points);
  device.map(kernel::mesh_rows, job_, work, work, cells / 32);
  device.map(kernel::mesh_columns, job_, work, work, cells / 16);
  device.compact(kernel::mesh_corners, job_, work, work,
                 {0, kernel::rows_for(cells - atlas_.width - 1), 0, tally_at_});
  job_.corners = std::min(space_.read_tally(work, tally_at_).end_output, job_.corners);
}

}  // namespace lidard
