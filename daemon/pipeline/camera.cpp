#include "daemon/pipeline/camera.hpp"

#include <cmath>
#include <numbers>

namespace lidard {

Lens::Terms Lens::terms() const {
  const auto& d = distortion;
  return is_fisheye() ? Terms{{d[0], d[1], d[2], d[3]}, {}, {}}
                      : Terms{{d[0], d[1], d[4], 0}, {d[5], d[6], d[7]}, {d[2], d[3]}};
}

double Lens::Terms::radial_scale(double r2) const {
  const auto& [n1, n2, n3, n4] = numerator;
  const auto& [d1, d2, d3] = denominator;
  return (1 + r2 * (n1 + r2 * (n2 + r2 * (n3 + r2 * n4)))) / (1 + r2 * (d1 + r2 * (d2 + r2 * d3)));
}

double Lens::max_ray() const {
  const double corner = std::hypot((std::max(cx, size.width - cx) + 1) / fx,
                                   (std::max(cy, size.height - cy) + 1) / fy);
  const Terms bend = terms();
  // Depth is Z, so nothing at a right angle to the axis or behind it has a place in the image.
  const double longest = is_fisheye() ? std::numbers::pi / 2 : 1000;
  double reached = 0;
  double ray = 0;
  // A tenth more than the corner leaves room for the tangential part.
  while (reached < 1.1 * corner && ray < longest) {
    const double next = std::min(ray + 1e-3 * std::max(ray, 1.0), longest);
    const double distorted = next * bend.radial_scale(next * next);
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
  const Terms bend = terms();
  const auto [p1, p2] = bend.tangential;
  const double start = std::min(1.0, 0.9 * max_ray / std::hypot(target[0], target[1]));
  double x = target[0] * start;
  double y = target[1] * start;
  for (int step = 0; step < 20; ++step) {  // Newton's method.
    const double r2 = x * x + y * y;
    const double scale = bend.radial_scale(r2);
    const double miss_x = x * scale + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) - target[0];
    const double miss_y = y * scale + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y - target[1];
    if (std::abs(miss_x) + std::abs(miss_y) < 1e-7 && r2 <= max_ray * max_ray) {
      const double angle = std::sqrt(r2);
      const double length = is_fisheye() && angle > 0 ? std::tan(angle) / angle : 1;
      return {x * length, y * length};
    }
    const double slope = 2 * (bend.radial_scale(r2 + 1e-6) - scale) / 1e-6;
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
