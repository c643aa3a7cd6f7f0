#pragma once

#include <array>

#include "kernels/types.hpp"

namespace lidard {

using Vector3 = std::array<double, 3>;

/// Where a sensor sits in the vehicle. It is turned by roll about x, then pitch about y, then yaw
/// about z, all fixed axes, and then moved.
struct Pose {
  double x_m = 0, y_m = 0, z_m = 0;
  double roll_deg = 0, pitch_deg = 0, yaw_deg = 0;

  bool operator==(const Pose&) const = default;
};

/// The pose with that origin whose x, y and z axes point those ways, which must be at right angles.
Pose pose_from(const Vector3& origin, const std::array<Vector3, 3>& axes);

/// A pose, ready to be applied.
class Mount {
 public:
  explicit Mount(const Pose& pose);

  const Vector3& origin() const { return origin_; }
  /// The sensor's x, y and z axes in the vehicle's frame.
  const std::array<Vector3, 3>& axes() const { return axes_; }

  /// The rotation, in rows.
  std::array<float, 9> matrix() const;

  /// From the sensor's frame to the vehicle's: a direction, and a point.
  Vector3 turn(const Vector3& direction) const;
  Vector3 place(const Vector3& point) const;
  /// The same for a pose that is given in the sensor's frame.
  Pose place_pose(const Pose& pose) const;

  /// The other way, for a direction.
  Vector3 turn_back(const Vector3& direction) const;

 private:
  Vector3 origin_;
  std::array<Vector3, 3> axes_{};
};

inline std::array<float, 3> to_floats(const Vector3& v) {
  return {static_cast<float>(v[0]), static_cast<float>(v[1]), static_cast<float>(v[2])};
}

inline Vector3 to_doubles(const std::array<float, 3>& v) { return {v[0], v[1], v[2]}; }

/// The last lane is 0.
inline kernel::float4 to_float4(const Vector3& v) {
  const auto [x, y, z] = to_floats(v);
  return kernel::make_float4(x, y, z, 0);
}

}  // namespace lidard
