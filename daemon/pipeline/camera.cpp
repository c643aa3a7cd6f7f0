#include "daemon/pipeline/camera.hpp"

#include <cmath>

namespace lidard {

double Lens::radial_scale(double r2) const {
  const auto& [k1, k2, p1, p2, k3, k4, k5, k6] = distortion;
  return (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)));
}

double Lens::max_ray() const {
  const double corner = std::hypot((std::max(cx, size.width - cx) + 1) / fx,
                                   (std::max(cy, size.height - cy) + 1) / fy);
  double reached = 0;
  double ray = 0;
  // A tenth more than the corner leaves room for the tangential part.
  while (reached < 1.1 * corner && ray < 1000) {
    const double next = ray + 1e-3 * std::max(ray, 1.0);
    const double distorted = next * radial_scale(next * next);
    if (std::isnan(distorted) || distorted <= reached) {
      break;
    }
    reached = distorted;
    ray = next;
  }
  return ray;
}

Lens::Pair Lens::ray_of(double column, double row, double max_ray) const {
  const Pair target{(column - cx) / fx, (row - cy) / fy};
  const double p1 = distortion[2];
  const double p2 = distortion[3];
  const double start = std::min(1.0, 0.9 * max_ray / std::hypot(target[0], target[1]));
  double x = target[0] * start;
  double y = target[1] * start;
  for (int step = 0; step < 20; ++step) {  // Newton's method.
    const double r2 = x * x + y * y;
    const double scale = radial_scale(r2);
    const double miss_x = x * scale + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) - target[0];
    const double miss_y = y * scale + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y - target[1];
    if (std::abs(miss_x) + std::abs(miss_y) < 1e-7 && r2 <= max_ray * max_ray) {
      return {x, y};
    }
    const double slope = 2 * (radial_scale(r2 + 1e-6) - scale) / 1e-6;
    const double xx = scale + slope * x * x + 2 * p1 * y + 6 * p2 * x;
    const double xy = slope * x * y + 2 * p1 * x + 2 * p2 * y;
    const double yy = scale + slope * y * y + 6 * p1 * y + 2 * p2 * x;
    const double per_determinant = 1 / (xx * yy - xy * xy);
    x -= (yy * miss_x - xy * miss_y) * per_determinant;
    y -= (xx * miss_y - xy * miss_x) * per_determinant;
  }
  return {INFINITY, INFINITY};
}

std::array<float, 9> Camera::rotation() const {
  const std::array<float, 9> body = Mount(pose).matrix();
  return {-body[1], -body[2], body[0], -body[4], -body[5], body[3], -body[7], -body[8], body[6]};
}

}  // namespace lidard
