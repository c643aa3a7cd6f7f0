// The keys of a [[sensor]] entry that are for Livox units.
#pragma once

#include "daemon/config/sensor_keys.hpp"
#include "daemon/drivers/livox/settings.hpp"

namespace lidard::livox {

std::vector<std::string_view> sensor_keys();
Settings read_settings(const TomlTable& entry, const SensorConfig& sensor);

/// The defaults for a sensor that no entry lists.
Settings settings_of(const SensorConfig& sensor);

}  // namespace lidard::livox
