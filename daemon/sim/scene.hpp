// A walled yard with a box and a ball in it. Metres; x forward, z up.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace lidard::sim {

using Vector = std::array<double, 3>;

struct Box {
  Vector low, high;
};

/// The floor and the walls. It has no roof, so steep rays give empty returns.
inline constexpr Box yard{{-20, -10, -1.5}, {20, 10, 8}};
inline constexpr Box crate{{8, 1, -1.5}, {10, 3, 0.5}};
inline constexpr Vector ball_centre{12, -3, 0};
inline constexpr double ball_radius = 1.5;

struct Hit {
  double range;
  std::uint8_t reflectivity;
};

/// From a point in the yard, along a unit vector.
std::optional<Hit> cast(const Vector& from, const Vector& direction);

}  // namespace lidard::sim
