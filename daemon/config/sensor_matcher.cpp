#include "daemon/config/sensor_matcher.hpp"

namespace lidard {
namespace {

bool takes_any(const SensorConfig& sensor) { return sensor.serial.empty() && !sensor.address; }

}  // namespace

std::optional<SensorConfig> SensorMatcher::identify(const UnitFacts& unit) const {
  const std::string& serial = unit.serial;
  if (listed_.empty()) {
    return SensorConfig{.name = unit.name()};
  }
  const std::string comparable = comparable_serial(serial);
  // A serial follows its unit to any address, so it outranks an address.
  for (const SensorConfig& sensor : listed_) {
    if (!serial.empty() && sensor.serial == comparable) {
      return sensor;
    }
  }
  for (const SensorConfig& sensor : listed_) {
    const bool is_there =
        sensor.slot == 0
            ? !unit.is_on_hub && sensor.address == unit.sender.address
            : Sender{sensor.address.value_or(Ipv4{}), sensor.slot, sensor.head} == unit.sender;
    // A recording of data that was only listened to has names, but no serials.
    const bool is_named = !sensor.address && sensor.name == unit.stored_name;
    if (takes_any(sensor) ||
        ((is_there || is_named) && (serial.empty() || sensor.serial.empty()))) {
      return sensor;
    }
  }
  return std::nullopt;
}

void SensorMatcher::confirm(const UnitFacts& unit) {
  if (listed_.size() == 1 && takes_any(listed_.front())) {
    SensorConfig& only = listed_.front();
    only.serial = comparable_serial(unit.serial);
    only.address = unit.sender.address;
    only.slot = unit.is_on_hub ? unit.sender.slot : 0;
    only.head = unit.sender.head;
  }
}

}  // namespace lidard
