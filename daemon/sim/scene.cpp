#include "daemon/sim/scene.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace lidard::sim {
namespace {

/// The ranges at which a ray enters and leaves a box; it misses if the first is the larger.
std::pair<double, double> cross(const Box& box, const Vector& direction) {
  double leave = std::numeric_limits<double>::infinity();
  double enter = -leave;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double a = box.low[axis] / direction[axis];
    const double b = box.high[axis] / direction[axis];
    enter = std::max(enter, std::min(a, b));
    leave = std::min(leave, std::max(a, b));
  }
  return {enter, leave};
}

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

std::optional<Hit> cast(const Vector& direction) {
  // From the origin, neither the crate nor the ball hides the other.
  if (const auto [enter, leave] = cross(crate, direction); enter > 0 && enter <= leave) {
    return Hit{enter, 120};
  }
  const double along = dot(direction, ball_centre);
  const double half_chord_squared =
      ball_radius * ball_radius - (dot(ball_centre, ball_centre) - along * along);
  if (along > 0 && half_chord_squared >= 0) {
    return Hit{along - std::sqrt(half_chord_squared), 200};
  }
  const double range = cross(yard, direction).second;
  const double height = range * direction[2];
  if (height > yard.high[2] - 1e-6) {
    return std::nullopt;
  }
  return Hit{range, static_cast<std::uint8_t>(height < yard.low[2] + 1e-6 ? 20 : 60)};
}

}  // namespace lidard::sim
