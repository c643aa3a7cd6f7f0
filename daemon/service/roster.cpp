#include "daemon/service/roster.hpp"

namespace lidard {
namespace {

bool takes_any(const SensorConfig& sensor) { return sensor.serial.empty() && !sensor.address; }

}  // namespace

std::optional<SensorConfig> Roster::identify(const std::string& serial, Ipv4 address) const {
  if (listed_.empty()) {
    return SensorConfig{.name = serial.empty() ? to_string(address) : serial};
  }
  // A serial follows its unit to any address, so it outranks an address.
  for (const SensorConfig& sensor : listed_) {
    // The config completes 14 characters to a Gen1 code, and a Gen2 serial has only those.
    if (!serial.empty() && (sensor.serial == serial || sensor.serial == serial + '1')) {
      return sensor;
    }
  }
  for (const SensorConfig& sensor : listed_) {
    if (takes_any(sensor) ||
        (sensor.address == address && (serial.empty() || sensor.serial.empty()))) {
      return sensor;
    }
  }
  return std::nullopt;
}

void Roster::confirm(const std::string& serial, Ipv4 address) {
  if (listed_.size() == 1 && takes_any(listed_.front())) {
    listed_.front().serial = serial;
    listed_.front().address = address;
  }
}

}  // namespace lidard
