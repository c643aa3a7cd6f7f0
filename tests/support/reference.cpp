#include "tests/support/reference.hpp"

#include <numbers>
#include <set>

namespace lidard::test {
namespace {

constexpr double pi = std::numbers::pi;

bool is_within(double value, const Bounds& bounds, double margin) {
  return value >= bounds.low - margin && value <= bounds.high + margin;
}

bool is_in_any(const Point& p, const std::vector<Box>& boxes, double margin) {
  return std::ranges::any_of(boxes, [&](const Box& box) {
    return is_within(p.x, box[0], margin) && is_within(p.y, box[1], margin) &&
           is_within(p.z, box[2], margin);
  });
}

Point posed(const Point& point, const Pose& pose) {
  Point p = turned(point, {1, 0, 0}, pose.roll_deg * pi / 180);
  p = turned(turned(p, {0, 1, 0}, pose.pitch_deg * pi / 180), {0, 0, 1}, pose.yaw_deg * pi / 180);
  p.x += pose.x_m;
  p.y += pose.y_m;
  p.z += pose.z_m;
  return p;
}

bool is_noise(int tag, const std::vector<std::string>& names) {
  const std::set kinds(names.begin(), names.end());
  const std::array<std::string, 4> by_position{"", "strand_high", "strand_medium", "strand_low"};
  const std::array<std::string, 4> by_strength{"", "dust", "rain_and_fog", ""};
  return kinds.contains(by_position.at(tag % 4)) || kinds.contains(by_strength.at(tag / 4 % 4)) ||
         (tag / 64 == 1 && kinds.contains("distorted"));
}

}  // namespace

Point turned(Point point, const Vector3& axis, double angle) {
  const auto [u, v, w] = axis;
  const Vector3 p{point.x, point.y, point.z};
  const double along = (u * p[0] + v * p[1] + w * p[2]) * (1 - std::cos(angle));
  point.x = p[0] * std::cos(angle) + (v * p[2] - w * p[1]) * std::sin(angle) + u * along;
  point.y = p[1] * std::cos(angle) + (w * p[0] - u * p[2]) * std::sin(angle) + v * along;
  point.z = p[2] * std::cos(angle) + (u * p[1] - v * p[0]) * std::sin(angle) + w * along;
  return point;
}

Points posed(Points points, const Pose& pose) {
  for (Point& point : points) {
    point = posed(point, pose);
  }
  return points;
}

bool passes(const Point& point, const Filters& filters, const Pose& pose, double margin) {
  const double azimuth = std::atan2(point.y, point.x) * 180 / pi;
  const Bounds& view = filters.azimuth_deg;
  const Point placed = posed(point, pose);
  return is_within(std::hypot(point.x, point.y, point.z), filters.range_m, margin) &&
         (view.low <= view.high ? is_within(azimuth, view, margin)
                                : !is_within(azimuth, {view.high, view.low}, -margin)) &&
         is_within(std::atan2(point.z, std::hypot(point.x, point.y)) * 180 / pi,
                   filters.elevation_deg, margin) &&
         is_within(point.intensity, filters.reflectivity, 0) &&
         (filters.returns.empty() || std::ranges::contains(filters.returns, point.return_number)) &&
         !is_noise(point.tag, filters.dropped_noise) &&
         (filters.keep_boxes.empty() || is_in_any(placed, filters.keep_boxes, margin)) &&
         !is_in_any(placed, filters.drop_boxes, -margin);
}

std::pair<Points, std::vector<double>> voxel_grid(const Points& points, const VoxelGrid& grid) {
  const auto cell = [&](double value) {
    return std::floor(static_cast<float>(value) * (1 / static_cast<float>(grid.leaf_m)));
  };
  std::map<std::array<float, 3>, std::size_t> places;
  std::vector<Points> voxels;
  for (const Point& p : points) {
    const auto [place, is_new] =
        places.try_emplace({cell(p.x), cell(p.y), cell(p.z)}, voxels.size());
    (is_new ? voxels.emplace_back() : voxels[place->second]).push_back(p);
  }
  std::pair<Points, std::vector<double>> result;
  for (const Points& voxel : voxels) {
    if (voxel.size() >= grid.min_points) {
      const auto count = static_cast<double>(voxel.size());
      Point& mean = result.first.emplace_back(voxel.front());
      for (const auto field : {&Point::x, &Point::y, &Point::z, &Point::intensity}) {
        mean.*field = 0;
        for (const Point& p : voxel) {
          mean.*field += p.*field / count;
        }
      }
      result.second.push_back(count);
    }
  }
  return result;
}

std::vector<double> planar_scan(const Points& points, const PlanarScan& scan, double margin) {
  std::vector<double> ranges(scan.bearings, NAN);
  const auto bearing_of = [&](double azimuth) {
    return static_cast<std::size_t>(
        std::clamp((azimuth + pi) / (2 * pi) * scan.bearings, 0.0, scan.bearings - 1.0));
  };
  for (const Point& p : points) {
    const double azimuth = std::atan2(p.y, p.x);
    for (std::size_t i = bearing_of(azimuth - margin); i <= bearing_of(azimuth + margin); ++i) {
      ranges[i] =
          is_within(p.z, scan.height_m, 0) ? std::fmin(ranges[i], std::hypot(p.x, p.y)) : ranges[i];
    }
  }
  return ranges;
}

}  // namespace lidard::test
