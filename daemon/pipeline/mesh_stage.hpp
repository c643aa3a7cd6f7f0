#pragma once

#include "daemon/pipeline/atlas.hpp"
#include "daemon/pipeline/recipe.hpp"
#include "daemon/pipeline/workspace.hpp"

namespace lidard {

/// Triangulates each sensor's points as that sensor sees them.
class MeshStage {
 public:
  /// Where the results go, in the points' buffer.
  struct Target {
    std::uint32_t normals_at;
    std::uint32_t triangles_at;  ///< With room for `max_triangles`.
    std::uint32_t tally_at;
  };

  /// A surface without overlaps has no more.
  static constexpr std::uint32_t max_triangles(std::uint32_t points) { return 2 * points; }

  MeshStage(Workspace& space, const MeshCut& cut, const Sources& sources, std::uint32_t max_points);

  /// Waits, and returns the number of triangles.
  std::uint32_t run(const Points& points, const Target& target);

 private:
  void survey(Buffer& frame);
  void find_corners(Buffer& frame);

  Workspace& space_;
  double max_edge_deg_;
  std::vector<kernel::Viewpoint> viewpoints_;  ///< Until the device has them.
  std::size_t sensors_;
  Atlas atlas_;
  kernel::MeshJob job_;
  std::uint32_t tally_at_;
};

}  // namespace lidard
