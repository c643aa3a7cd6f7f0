#pragma once

#include <any>

#include "daemon/config/config.hpp"
#include "daemon/config/toml_table.hpp"

namespace lidard {

/// The part of a Driver that has keys of its own in a [[sensor]] entry.
class SensorKeys {
 public:
  virtual std::vector<std::string_view> keys() const = 0;

  /// Its settings, for `sensor.driver_settings`. `sensor` has the common keys. It refuses a key
  /// that the sensor's model does not have with `entry.fail`.
  virtual std::any read_keys(const TomlTable& entry, const SensorConfig& sensor) const = 0;

 protected:
  ~SensorKeys() = default;
};

}  // namespace lidard
