#pragma once

#include <optional>
#include <string_view>

#include "daemon/base/pose.hpp"

namespace lidard {

/// The most that a sensor sends, in its densest mode. The defaults are the room that a sensor gets
/// whose model is not known.
struct SensorLimits {
  std::uint32_t datagrams_per_s = 8000;
  std::uint32_t returns_per_s = 720'000;

  // In one datagram.
  std::uint32_t rows = 1;
  std::uint32_t returns = 100;
  std::uint32_t sample_bytes = 1344;
};

/// What the core knows of a sensor's model. A driver may derive from it to know more.
struct Model {
  std::string_view name;
  SensorLimits limits;
  bool has_imu = false;
  std::optional<Vector3> imu_position_mm;  ///< On the points' axes, if it is known.

  // What it looks at, around its x axis. Both are 0 if that is not known.
  double horizontal_fov_deg = 0, vertical_fov_deg = 0;
  double middle_elevation_deg = 0;
};

inline SensorLimits limits_of(const Model* model) { return model ? model->limits : SensorLimits{}; }

/// In the vehicle's frame. NaN unless the model is known to have an IMU, and where.
Vector3 imu_position(const Model* model, const Mount& mount);

/// Whether they differ only in letter case, hyphens, underscores and spaces.
bool is_same_model_name(std::string_view a, std::string_view b);

}  // namespace lidard
