#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "daemon/livox/datagram.hpp"

namespace lidard {

struct Feature {
  enum Bit : std::uint8_t {
    imu = 1,
    fan = 2,
    sensitivity = 4,
    scan_pattern = 8,
    rain_and_fog = 16,
    multicast = 32
  };
};

struct Model {
  std::string_view name;
  Generation generation;
  std::uint8_t device_type;
  std::uint32_t firings_per_s;
  std::uint8_t lines;
  std::uint8_t max_returns;  ///< In Gen1, 1 means types 0 and 1, and no return-mode command.
  std::uint8_t features;
  double horizontal_fov_deg;
  double vertical_fov_deg;
  std::optional<std::array<double, 3>> imu_position_mm;  ///< On the points' axes, if it is known.
  double middle_elevation_deg = 0;

  bool has(Feature::Bit feature) const { return (features & feature) != 0; }
  Timing timing() const { return {.firing_q8 = firing_q8(firings_per_s), .lines = lines}; }

  static constexpr std::uint32_t firing_q8(std::uint32_t per_s) {
    return static_cast<std::uint32_t>((256'000'000'000 + per_s / 2) / per_s);
  }
};

/// A Mid-100 is three units that each announce themselves as a Mid-40.
inline constexpr auto all_models = [] {
  using enum Generation;
  using enum Feature::Bit;
  using Mm = std::array<double, 3>;
  return std::to_array<Model>(
      {{"Mid-40", first, 1, 100'000, 1, 1, rain_and_fog, 38.4, 38.4},
       {"Mid-100", first, 1, 100'000, 1, 1, rain_and_fog, 38.4, 38.4},
       {"Tele-15", first, 2, 240'000, 6, 2, imu | fan | sensitivity, 14.5, 16.2,
        Mm{-84.7, -42.5, -35.3}},
       {"Horizon", first, 3, 240'000, 6, 2, imu | fan, 81.7, 25.1, Mm{-55.12, -22.26, 29.70}},
       {"Mid-70", first, 6, 100'000, 1, 2, 0, 70.4, 70.4},
       {"Avia", first, 7, 240'000, 6, 3, imu | sensitivity | scan_pattern, 70.4, 77.2,
        Mm{-41.65, -23.26, 28.40}},
       {"Mid-360", second, 9, 200'000, 4, 1, imu | sensitivity | multicast, 360, 59,
        Mm{11.0, 23.29, -44.12}, 22.5},
       {"Mid-360S", second, 35, 200'000, 4, 1, imu | sensitivity | multicast, 360, 59,
        Mm{11.0, 23.29, -44.12}, 22.5},
       {"Mid-360L", second, 41, 100'000, 1, 1, imu, 360, 44, Mm{23.68, -22.05, -43.86}, 12},
       {"HAP", second, 10, 452'000, 6, 1, imu | scan_pattern | multicast, 120, 25},
       {"Avia 2", second, 40, 350'000, 1, 2, imu | multicast, 80, 80, Mm{-56.31, 36.72, -29.70}}});
}();

/// Null if the code is unknown.
const Model* find_model(std::uint8_t device_type, Generation generation);

/// In any letter case, with or without the hyphen. Throws std::invalid_argument.
const Model& model_named(std::string_view name);

/// Of the densest return mode; for null, of the densest model.
std::uint32_t max_returns_per_s(const Model* model);
inline constexpr std::uint32_t max_datagrams_per_s = 8000;

/// From a few datagrams in stamp order, of which some may be missing. With a model, all that is
/// left to find is a Mid-40's multi-return firmware, which uses the ordinary data types.
Timing infer_timing(std::span<const Datagram> datagrams, const Model* model);

namespace gen1 {

/// It has no data of its own, and is not among the sensors' models.
inline constexpr Model hub_model{"Hub", Generation::first, 0, 1, 1, 1};
inline constexpr std::span<const Model> models = std::span(all_models).first<6>();

}  // namespace gen1
}  // namespace lidard
