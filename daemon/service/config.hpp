#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/assembly/assembler.hpp"
#include "daemon/livox/address.hpp"
#include "daemon/livox/gen1_settings.hpp"
#include "daemon/pipeline/pose.hpp"

namespace lidard {

struct SensorConfig {
  std::string name;
  std::string serial;  ///< The 15-character code in upper case, or empty.
  std::optional<Ipv4> address;
  const gen1::Model* model = nullptr;  ///< Used where no announcement gives it.
  gen1::Settings settings;
  Pose pose;

  bool operator==(const SensorConfig&) const = default;
};

struct Config {
  std::string device = "auto";
  Ipv4 address;  ///< 0.0.0.0 for all.
  std::optional<Endpoint> listen;
  AssemblyRules rules;
  std::vector<SensorConfig> sensors;
};

/// Both throw std::invalid_argument with the file, the line and the likely fix.
Config load_config(const std::string& path);
Config parse_config(std::string_view text, const std::string& path);

/// The 15-character code for what a user gave. Throws std::invalid_argument.
std::string full_serial(const std::string& text);

/// Data that we do not ask for has no serial. Throws std::invalid_argument if the config needs one.
void require_known_addresses(const Config& config);

}  // namespace lidard
