#pragma once

#include <span>
#include <vector>

#include "kernels/stages/mesh.hpp"

namespace lidard {

/// The grids on which a frame's sensors are meshed, one below the other. Each covers the directions
/// in which its sensor has points, in cells that follow their density.
struct Atlas {
  std::vector<kernel::Chart> charts;
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint32_t reach = 0;

  std::size_t cells() const { return std::size_t{width} * height; }
};

std::size_t max_atlas_cells(std::size_t points, std::size_t sensors);

/// Within `max_atlas_cells`; with no cells if there is nothing to mesh.
Atlas plan_atlas(std::span<const kernel::Survey> surveys, std::size_t points, double max_edge_deg);

}  // namespace lidard
