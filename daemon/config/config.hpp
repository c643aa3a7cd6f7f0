#pragma once

#include <any>
#include <optional>
#include <string>
#include <vector>

#include "daemon/assembly/assembler.hpp"
#include "daemon/base/address.hpp"
#include "daemon/capture/file_series.hpp"
#include "daemon/pipeline/recipe.hpp"
#include "daemon/sensor/unit_facts.hpp"

namespace lidard {

struct SensorConfig {
  std::string name;
  std::string serial;  ///< As `full_serial` gives it, or empty.
  std::optional<Ipv4> address;
  std::uint8_t slot = 0, head = 1;  ///< On the hub at that address, unless the slot is 0.
  const Model* model = nullptr;     ///< Used where no announcement gives it.
  bool imu = true;
  Pose pose;
  bool has_pose = false;
  bool pose_from_unit = false;
  std::vector<std::any> driver_settings;  ///< What each driver has made of its own keys.

  /// For a unit whose file has a pose for it.
  Pose pose_or(const std::optional<Pose>& stored) const {
    return has_pose ? pose : stored.value_or(pose);
  }

  bool wants_imu(const Model* known) const { return imu && (!known || known->has_imu); }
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
  RecordPlan record;
  std::vector<SensorConfig> sensors;
  std::vector<StreamConfig> streams;
  std::vector<Camera> cameras;

  bool listens_to_a_group() const { return listen && listen->address.is_multicast(); }
  /// The one that this machine must have; 0.0.0.0 for any.
  Ipv4 own_address() const { return listen && !listens_to_a_group() ? listen->address : address; }

  /// Null if it is not listed.
  const SensorConfig* find_sensor(const std::string& name) const;

  /// As far as the file says; with no list, one sensor of any model.
  Sources sources_of(const StreamConfig& stream) const;
};

/// Throws std::invalid_argument, also if it is too large.
std::string read_config_file(const std::string& path);

/// Both throw std::invalid_argument with the file, the line and the likely fix.
Config load_config(const std::string& path);
Config parse_config(std::string_view text, const std::string& path);

/// `full_serial` for what a user gave. Throws std::invalid_argument.
std::string checked_serial(const std::string& text);

/// Gives back a path that a recording may have. Throws std::invalid_argument.
std::string recording_path(const std::string& text);

/// Data that we do not ask for has no serial and no pose. Throws std::invalid_argument if the
/// config needs either.
void require_no_session(const Config& config);

}  // namespace lidard
