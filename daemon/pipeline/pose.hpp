#pragma once

#include <array>

namespace lidard {

/// Where a sensor sits in the vehicle. It is turned by roll about x, then pitch about y, then yaw
/// about z, all fixed axes, and then moved.
struct Pose {
  double x_m = 0, y_m = 0, z_m = 0;
  double roll_deg = 0, pitch_deg = 0, yaw_deg = 0;

  bool operator==(const Pose&) const = default;

  /// The sensor's x, y and z axes in the vehicle's frame.
  using Axes = std::array<std::array<float, 3>, 3>;
  Axes axes() const;
};

}  // namespace lidard
