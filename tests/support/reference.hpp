// The stages, plainly and in doubles.
#pragma once

#include "daemon/pipeline/recipe.hpp"
#include "tests/support/cloud.hpp"

namespace lidard::test {

/// By `angle` radians about a unit vector through the origin.
Point turned(Point point, const Vector3& axis, double angle);

Points posed(Points points, const Pose& pose);

/// Whether a point passes, given in its sensor's frame. Floats may judge otherwise within `margin`
/// of a bound, in its own unit: a positive one moves each bound so that more points pass.
bool passes(const Point& point, const Filters& filters, const Pose& pose, double margin);

/// With each voxel's count. The cell of a point on a face is PCL's, found in floats.
std::pair<Points, std::vector<double>> voxel_grid(const Points& points, const VoxelGrid& grid);

/// The nearest level distance at each bearing, or NaN. Each bearing is widened by `margin` radians.
std::vector<double> planar_scan(const Points& points, const PlanarScan& scan, double margin);

}  // namespace lidard::test
