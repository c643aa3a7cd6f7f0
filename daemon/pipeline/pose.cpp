#include "daemon/pipeline/pose.hpp"

#include <Eigen/Geometry>
#include <numbers>

namespace lidard {

Pose::Axes Pose::axes() const {
  const auto turn = [](double degrees, int axis) {
    return Eigen::AngleAxisd(degrees * std::numbers::pi / 180, Eigen::Vector3d::Unit(axis));
  };
  const Eigen::Matrix3f rotation =
      (turn(yaw_deg, 2) * turn(pitch_deg, 1) * turn(roll_deg, 0)).toRotationMatrix().cast<float>();
  Axes columns{};
  for (int i = 0; i < 3; ++i) {
    columns.at(i) = {rotation(0, i), rotation(1, i), rotation(2, i)};
  }
  return columns;
}

}  // namespace lidard
