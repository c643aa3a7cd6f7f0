#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "daemon/drivers/livox/data.hpp"
#include "daemon/sensor/model.hpp"

namespace lidard::livox {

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

struct LivoxModel : Model {
  /// In Gen1, `max_returns` of 1 means types 0 and 1, and no return-mode command.
  constexpr LivoxModel(std::string_view label, Generation of_generation, std::uint8_t type,
                       std::uint32_t firings, std::uint8_t lasers, std::uint8_t returns,
                       std::uint8_t feature_bits = 0, double horizontal_deg = 0,
                       double vertical_deg = 0, std::optional<Vector3> imu_mm = {},
                       double middle_deg = 0)
      : Model{label,        {},        (feature_bits & Feature::imu) != 0, imu_mm, horizontal_deg,
              vertical_deg, middle_deg},
        generation(of_generation),
        device_type(type),
        firings_per_s(firings),
        lines(lasers),
        max_returns(returns),
        features(feature_bits) {
    // A HAP's rate is an average. A Mid-40 has a firmware with two returns.
    limits.returns_per_s = generation == Generation::second
                               ? firings * returns * 5 / 4
                               : firings * std::max<std::uint32_t>(returns, 2);
  }

  Generation generation;
  std::uint8_t device_type;
  std::uint32_t firings_per_s;
  std::uint8_t lines;
  std::uint8_t max_returns;
  std::uint8_t features;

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
  return std::to_array<LivoxModel>(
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
const LivoxModel* model_of_code(std::uint8_t device_type, Generation generation);

/// In any letter case, with or without the hyphen. Throws std::invalid_argument.
const LivoxModel& model_named(std::string_view name);

/// Null for null, and for another maker's model.
const LivoxModel* as_livox(const Model* model);

/// From a few datagrams in stamp order, of which some may be missing. With a model, all that is
/// left to find is a Mid-40's multi-return firmware, which uses the ordinary data types.
Timing infer_timing(std::span<const Datagram> datagrams, const LivoxModel* model);

namespace gen1 {

/// It has no data of its own, and is not among the sensors' models.
inline constexpr LivoxModel hub_model{"Hub", Generation::first, 0, 1, 1, 1};
inline constexpr std::span<const LivoxModel> models = std::span(all_models).first<6>();

}  // namespace gen1
}  // namespace lidard::livox
