#pragma once

#include <string>

#include "daemon/base/pose.hpp"
#include "shm_protocol/image_ring.hpp"

namespace lidard {

enum class LensModel { pinhole, fisheye };

/// One of OpenCV's two models of a lens. Rays are (X/Z, Y/Z) in the optical frame: x right, y down.
struct Lens {
  using Pair = std::array<double, 2>;

  ImageSize size;
  double fx = 0, fy = 0, cx = 0, cy = 0;
  /// A pinhole's k1, k2, p1, p2, k3, k4, k5 and k6, or a fisheye's k1 to k4.
  std::array<double, 8> distortion{};
  LensModel model = LensModel::pinhole;

  bool operator==(const Lens&) const = default;
  bool is_fisheye() const { return model == LensModel::fisheye; }
  bool has_distortion() const { return is_fisheye() || distortion != decltype(distortion){}; }

  /// Both models bend a ray by these. A fisheye first scales the ray to the length of its angle
  /// from the axis, in radians.
  struct Terms {
    std::array<double, 4> numerator;  ///< Of the radial scale, for the powers 2, 4, 6 and 8.
    std::array<double, 3> denominator;
    Pair tangential;

    double radial_scale(double r2) const;
  };
  Terms terms() const;

  /// Of the longest ray that is in view, or that the distortion has not yet folded back: its
  /// length, or for a fisheye its angle.
  double max_ray() const;
  /// Infinite for a pixel that no ray up to `max_ray` reaches.
  Pair ray_of(double column, double row, double max_ray) const;
};

/// A [[camera]].
struct Camera {
  static constexpr std::uint32_t max_radius = 16;

  std::string name;
  Lens lens;
  Pose pose;
  /// If it is set, `pose` is in that sensor's frame and not the vehicle's. Empty is the only
  /// sensor.
  std::optional<std::string> lidar;
  std::uint32_t radius = 3;
  double eps = 0.01;
  bool median = false;
  bool takes_images = true;
  std::optional<std::uint32_t> owner;
  Nanos max_offset = 250ms;
  Nanos tensor_gap = 200ms;
  std::optional<ImageSize> tensor_size;

  bool operator==(const Camera&) const = default;

  /// From the optical frame to the vehicle's, in rows.
  std::array<float, 9> rotation() const;
};

}  // namespace lidard
