#include "daemon/drivers/livox/sensor_keys.hpp"

namespace lidard::livox {
namespace {

bool is_repetitive(const std::string& pattern) {
  if (pattern != "repetitive" && pattern != "non-repetitive") {
    throw std::invalid_argument(R"(use "non-repetitive" or "repetitive")");
  }
  return pattern == "repetitive";
}

Ipv4 group_address(const std::string& text) {
  const Ipv4 address = parse_ipv4(text);
  if (!address.is_multicast()) {
    throw std::invalid_argument("use a group from 224.0.0.1 to 239.255.255.255, such as 224.1.1.5");
  }
  return address;
}

}  // namespace

std::vector<std::string_view> sensor_keys() {
  return {"return_mode",  "standby",      "standby_at_stop",
          "send_utc",     "scan_pattern", "high_sensitivity",
          "rain_and_fog", "fan",          "multicast"};
}

Settings read_settings(const TomlTable& entry, const SensorConfig& sensor) {
  const Settings usual;
  const Settings settings{
      .return_mode = entry.text("return_mode", return_mode_named).value_or(usual.return_mode),
      .imu = sensor.imu,
      .standby = entry.boolean("standby").value_or(usual.standby),
      .standby_at_stop = entry.boolean("standby_at_stop").value_or(usual.standby_at_stop),
      .send_utc = entry.boolean("send_utc").value_or(usual.send_utc),
      .pose_from_unit = sensor.pose_from_unit,
      .repetitive_scan = entry.text("scan_pattern", is_repetitive),
      .high_sensitivity = entry.boolean("high_sensitivity"),
      .rain_and_fog = entry.boolean("rain_and_fog"),
      .fan = entry.boolean("fan"),
      .multicast = entry.text("multicast", group_address)};
  for (const auto& [key, reason] :
       Feasible(settings, as_livox(sensor.model), sensor.slot != 0).refused) {
    entry.fail(key, reason);
  }
  return settings;
}

Settings settings_of(const SensorConfig& sensor) {
  for (const std::any& each : sensor.driver_settings) {
    if (const auto* settings = std::any_cast<Settings>(&each)) {
      return *settings;
    }
  }
  return {};
}

}  // namespace lidard::livox
