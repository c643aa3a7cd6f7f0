#include "tests/support/delaunay.hpp"

#include <boost/polygon/voronoi.hpp>

namespace lidard::test {

std::vector<Triangle> delaunay(const std::vector<std::array<int, 2>>& points) {
  boost::polygon::default_voronoi_builder builder;
  for (const auto& [x, y] : points) {
    builder.insert_point(x, y);
  }
  boost::polygon::voronoi_diagram<double> diagram;
  builder.construct(&diagram);
  std::vector<Triangle> triangles;
  const auto site = [](const auto* edge) {
    return static_cast<std::uint32_t>(edge->cell()->source_index());
  };
  for (const auto& vertex : diagram.vertices()) {
    const auto* first = vertex.incident_edge();
    for (const auto* edge = first->rot_next(); edge->rot_next() != first; edge = edge->rot_next()) {
      triangles.push_back({site(first), site(edge), site(edge->rot_next())});
    }
  }
  return triangles;
}

}  // namespace lidard::test
