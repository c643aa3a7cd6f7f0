#pragma once

#include <string>

#include "daemon/pipeline/pose.hpp"
#include "shm_protocol/image_ring.hpp"

namespace lidard {

/// A pinhole with OpenCV's distortion. Rays are (X/Z, Y/Z) in the optical frame: x right, y down.
struct Lens {
  using Pair = std::array<double, 2>;

  ImageSize size;
  double fx = 0, fy = 0, cx = 0, cy = 0;
  std::array<double, 8> distortion{};  ///< k1, k2, p1, p2, k3, k4, k5, k6.

  bool operator==(const Lens&) const = default;
  bool has_distortion() const { return distortion != decltype(distortion){}; }

  /// The longest ray that is in view, or that the distortion has not yet folded back.
  double max_ray() const;
  /// Infinite for a pixel that no ray up to `max_ray` reaches.
  Pair ray_of(double column, double row, double max_ray) const;

 private:
  double radial_scale(double r2) const;
};

/// A [[camera]].
struct Camera {
  std::string name;
  Lens lens;
  Pose pose;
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
