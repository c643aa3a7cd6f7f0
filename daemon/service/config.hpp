#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/assembly/assembler.hpp"
#include "daemon/livox/address.hpp"
#include "daemon/livox/gen1_settings.hpp"
#include "daemon/pipeline/recipe.hpp"

namespace lidard {

struct SensorConfig {
  std::string name;
  std::string serial;  ///< The 15-character code in upper case, or empty.
  std::optional<Ipv4> address;
  const Model* model = nullptr;  ///< Used where no announcement gives it.
  gen1::Settings settings;
  Pose pose;
  bool has_pose = false;

  bool operator==(const SensorConfig&) const = default;

  /// For a unit whose file has a pose for it.
  Pose pose_or(const std::optional<Pose>& stored) const {
    return has_pose ? pose : stored.value_or(pose);
  }

  bool wants_imu(const Model* known) const {
    return settings.imu && (!known || known->has(Feature::imu));
  }
};

struct StreamConfig {
  std::string name;
  std::vector<std::string>
      sensors;  ///< Empty only if none is listed: then it takes all that turn up.
  Recipe recipe;
  std::optional<std::uint32_t> slots;
};

struct Config {
  std::string device = "auto";
  Ipv4 address;  ///< 0.0.0.0 for all.
  std::optional<Endpoint> listen;
  std::optional<Endpoint> listen_imu;
  Nanos grace = AssemblyRules().grace;
  std::vector<SensorConfig> sensors;
  std::vector<StreamConfig> streams;

  /// Null if it is not listed.
  const SensorConfig* find_sensor(const std::string& name) const;

  /// As far as the file says; with no list, one sensor of any model.
  Sources sources_of(const StreamConfig& stream) const;
};

/// Both throw std::invalid_argument with the file, the line and the likely fix.
Config load_config(const std::string& path);
Config parse_config(std::string_view text, const std::string& path);

/// The 15-character code for what a user gave. Throws std::invalid_argument.
std::string full_serial(const std::string& text);

/// Gives back a name that a sensor or a point stream may have. Throws std::invalid_argument.
std::string point_stream_name(const std::string& text);

/// Data that we do not ask for has no serial and no pose. Throws std::invalid_argument if the
/// config needs either.
void require_no_session(const Config& config);

}  // namespace lidard
