#include <numbers>

#include "daemon/pipeline/stages/atlas.hpp"
#include "daemon/pipeline/stages/stage_list.hpp"

namespace lidard {
namespace {

/// A surface without overlaps has no more.
std::uint32_t max_triangles(std::uint32_t points) { return 2 * points; }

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

/// Triangulates each sensor's points as that sensor sees them.
class MeshStage final : public Stage {
 public:
  MeshStage(const MeshCut& cut, const StageSetup& setup)
      : max_edge_deg_(cut.edge_deg),
        max_points_(setup.limits.returns),
        job_{.max_chord = static_cast<float>(2 * std::sin(cut.edge_deg * std::numbers::pi / 360)),
             .noise_m = static_cast<float>(cut.noise_m),
             .slope = static_cast<float>(cut.slope)} {
    std::ranges::transform(setup.sources, std::back_inserter(viewpoints_), viewpoint_of);
  }

  void plan(FramePlan& plan) const override {
    plan.add_per_point(normals_section);
    plan.add_for_device(triangles_section, max_triangles(plan.room().returns));
  }

  void reserve(Workspace& space) override;

  void prepare(Workspace& space) override {
    space.device().begin(false);
    space.device().write(space.work(), job_.viewpoints_at, std::as_bytes(std::span(viewpoints_)));
    space.device().wait();
  }

  void run(FrameWork& work) override {
    set_rows(work.made.outline.find(triangles_section), triangulate(work));
  }

 private:
  std::uint32_t triangulate(const FrameWork& work);
  void survey(Workspace& space, Buffer& frame);
  void find_corners(Workspace& space, Buffer& frame);

  double max_edge_deg_;
  std::uint32_t max_points_;
  std::vector<kernel::Viewpoint> viewpoints_;
  Atlas atlas_;
  kernel::MeshJob job_;
  std::uint32_t tally_at_ = 0;
};

void MeshStage::reserve(Workspace& space) {
  const std::size_t sensors = viewpoints_.size();
  const std::size_t cells = max_atlas_cells(max_points_, sensors);
  job_.viewpoints_at = space.reserve<kernel::Viewpoint>(sensors);
  job_.surveys_at = space.reserve<kernel::Survey>(sensors);
  job_.charts_at = space.reserve<kernel::Chart>(sensors);
  job_.rays_at = space.reserve<kernel::float4>(max_points_);
  job_.angles_at = space.reserve<std::array<float, 2>>(max_points_);
  job_.bits_at = space.reserve<kernel::uint>(cells / 32 + 1);
  job_.sites_at = space.reserve<kernel::uint>(cells);
  job_.nearest_at = space.reserve<kernel::uint>(cells);
  job_.costs_at = space.reserve<float>(cells);
  job_.corners_at = space.reserve<kernel::uint>(max_corners(max_points_));
  job_.candidates_at = space.reserve<std::array<kernel::Triangle, 2>>(max_corners(max_points_));
  job_.edges_at = space.reserve<kernel::uint>(edge_entries(max_corners(max_points_)));
  tally_at_ = space.reserve<kernel::Tally>(1);
}

/// Returns the number of triangles.
std::uint32_t MeshStage::triangulate(const FrameWork& work) {
  Device& device = work.device();
  Buffer& memory = work.space.work();
  Buffer& frame = work.frame;
  const Points& points = work.points;
  job_.cloud = points.at;
  job_.points = points.count;
  job_.normals_at = work.offset_of(normals_section);
  job_.triangles_at = work.offset_of(triangles_section);
  job_.max_triangles = max_triangles(points.count);

  device.enter("mesh");
  device.fill(frame, job_.normals_at, points.count * sizeof(std::array<float, 3>), 0);

  survey(work.space, frame);
  if (atlas_.cells() == 0) {
    return 0;
  }
  find_corners(work.space, frame);
  job_.edges_mask = edge_entries(job_.corners) - 1;
  device.map(kernel::mesh_candidates, job_, memory, frame, job_.corners);
  device.fill(memory, job_.edges_at, edge_entries(job_.corners) * sizeof(kernel::uint), 0xFF);
  device.map(kernel::mesh_edges, job_, memory, frame, 2 * job_.corners);
  device.compact(kernel::mesh_faces, job_, memory, frame,
                 {0, kernel::rows_for(2 * job_.corners), 0, tally_at(work.made.outline)});
  device.map(kernel::mesh_normals, job_, memory, frame, points.count);
  return std::min(work.space.read_tally(frame, tally_at(work.made.outline)).end_output,
                  job_.max_triangles);
}

void MeshStage::survey(Workspace& space, Buffer& frame) {
  Device& device = space.device();
  Buffer& memory = space.work();
  device.fill(memory, job_.surveys_at, viewpoints_.size() * sizeof(kernel::Survey), 0);
  device.map(kernel::mesh_aim, job_, memory, frame, job_.points);
  atlas_ = plan_atlas(space.read<kernel::Survey>(memory, job_.surveys_at, viewpoints_.size()),
                      job_.points, max_edge_deg_);
}

void MeshStage::find_corners(Workspace& space, Buffer& frame) {
  Device& device = space.device();
  Buffer& memory = space.work();
  const auto cells = static_cast<std::uint32_t>(atlas_.cells());
  job_.width = atlas_.width;
  job_.height = atlas_.height;
  job_.reach = atlas_.reach;
  job_.corners = max_corners(job_.points);
  device.write(memory, job_.charts_at, std::as_bytes(std::span(atlas_.charts)));
  device.fill(memory, job_.bits_at, cells / 8, 0);
  device.fill(memory, job_.sites_at, cells * sizeof(kernel::uint), 0);
  device.map(kernel::mesh_scatter, job_, memory, frame, job_.points);
  device.map(kernel::mesh_rows, job_, memory, memory, cells / 32);
  device.map(kernel::mesh_columns, job_, memory, memory, cells / 16);
  device.compact(kernel::mesh_corners, job_, memory, memory,
                 {0, kernel::rows_for(cells - atlas_.width - 1), 0, tally_at_});
  job_.corners = std::min(space.read_tally(memory, tally_at_).end_output, job_.corners);
}

}  // namespace

std::unique_ptr<Stage> mesh_stage(const StageSetup& setup) {
  return setup.recipe.mesh ? std::make_unique<MeshStage>(*setup.recipe.mesh, setup) : nullptr;
}

}  // namespace lidard
