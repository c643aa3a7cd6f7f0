#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace lidard::test {

using Triangle = std::array<std::uint32_t, 3>;

/// By Boost.Polygon's exact Voronoi diagram. Of coincident points, one is used.
std::vector<Triangle> delaunay(const std::vector<std::array<int, 2>>& points);

}  // namespace lidard::test
