#include "daemon/sim/scene.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace lidard::sim {
namespace {

/// The ranges at which a ray enters and leaves a box; it misses if the first is the larger.
std::pair<double, double> cross(const Box& box, const Vector& from, const Vector& direction) {
  double leave = std::numeric_limits<double>::infinity();
  double enter = -leave;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double a = (box.low[axis] - from[axis]) / direction[axis];
    const double b = (box.high[axis] - from[axis]) / direction[axis];
    enter = std::max(enter, std::min(a, b));
    leave = std::min(leave, std::max(a, b));
  }
  return {enter, leave};
}

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

std::optional<Hit> cast(const Vector& from, const Vector& direction) {
  const double wall = cross(yard, from, direction).second;
  const double height = from[2] + wall * direction[2];
  Hit hit{wall, static_cast<std::uint8_t>(height < yard.low[2] + 1e-6 ? 20 : 60)};
  if (const auto [enter, leave] = cross(crate, from, direction);
      enter > 0 && enter <= leave && enter < wall) {
    hit = {enter, 120};
  }
  const Vector centre{ball_centre[0] - from[0], ball_centre[1] - from[1], ball_centre[2] - from[2]};
  const double along = dot(direction, centre);
  const double half_chord_squared =
      ball_radius * ball_radius - (dot(centre, centre) - along * along);
  if (along > 0 && half_chord_squared >= 0) {
    const double range = along - std::sqrt(half_chord_squared);
    hit = range < hit.range ? Hit{range, 200} : hit;
  }
  const bool is_sky = hit.range == wall && height > yard.high[2] - 1e-6;
  return is_sky || hit.range <= 0 ? std::nullopt : std::optional(hit);
}

}  // namespace lidard::sim
