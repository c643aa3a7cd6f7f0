#include "daemon/base/pose.hpp"

#include <Eigen/Geometry>
#include <numbers>

namespace lidard {

Pose pose_from(const Vector3& origin, const std::array<Vector3, 3>& axes) {
  const auto& [x, y, z] = axes;
  // The roll follows from the yaw, so any yaw is right for an x axis that points straight down.
  const double yaw = std::atan2(x[1], x[0]);
  const auto leftward = [&](const Vector3& axis) {
    return std::cos(yaw) * axis[1] - std::sin(yaw) * axis[0];
  };
  constexpr double degrees = 180 / std::numbers::pi;
  return {origin[0],
          origin[1],
          origin[2],
          std::atan2(-leftward(z), leftward(y)) * degrees,
          std::atan2(-x[2], std::hypot(x[0], x[1])) * degrees,
          yaw * degrees};
}

Mount::Mount(const Pose& pose) : origin_{pose.x_m, pose.y_m, pose.z_m} {
  const auto about = [](int axis, double degrees) {
    return Eigen::AngleAxisd(degrees * std::numbers::pi / 180, Eigen::Vector3d::Unit(axis));
  };
  const Eigen::Matrix3d rotation =
      (about(2, pose.yaw_deg) * about(1, pose.pitch_deg) * about(0, pose.roll_deg))
          .toRotationMatrix();
  for (int i = 0; i < 3; ++i) {
    axes_.at(i) = {rotation(0, i), rotation(1, i), rotation(2, i)};
  }
}

Vector3 Mount::turn(const Vector3& direction) const {
  Vector3 turned{};
  for (std::size_t i = 0; i < 3; ++i) {
    turned[i] =
        axes_[0][i] * direction[0] + axes_[1][i] * direction[1] + axes_[2][i] * direction[2];
  }
  return turned;
}

Vector3 Mount::turn_back(const Vector3& direction) const {
  const auto along = [&](const Vector3& axis) {
    return axis[0] * direction[0] + axis[1] * direction[1] + axis[2] * direction[2];
  };
  return {along(axes_[0]), along(axes_[1]), along(axes_[2])};
}

std::array<float, 9> Mount::matrix() const {
  std::array<float, 9> rows{};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i] = static_cast<float>(axes_[i % 3][i / 3]);
  }
  return rows;
}

Vector3 Mount::place(const Vector3& point) const {
  const auto [x, y, z] = turn(point);
  return {x + origin_[0], y + origin_[1], z + origin_[2]};
}

Pose Mount::place_pose(const Pose& pose) const {
  const Mount inner(pose);
  const auto& [x, y, z] = inner.axes();
  return pose_from(place(inner.origin()), {turn(x), turn(y), turn(z)});
}

}  // namespace lidard
