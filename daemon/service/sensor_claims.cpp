#include "daemon/service/sensor_claims.hpp"

#include "daemon/livox/label.hpp"
#include "daemon/net/claim.hpp"

namespace lidard {

std::shared_ptr<Descriptor> SensorClaims::hold(const std::string& scope, const std::string& what) {
  std::erase_if(known_, [](const auto& each) { return each.second.expired(); });
  const std::string key = scope + '/' + what;
  if (known_.contains(key)) {
    return known_[key].lock();
  }
  std::optional<Descriptor> fresh = claim(key);
  if (!fresh) {
    throw std::runtime_error("another lidard already takes " + what +
                             ": stop it, or list different sensors in each config");
  }
  auto held = std::make_shared<Descriptor>(std::move(*fresh));
  known_[key] = held;
  return held;
}

std::shared_ptr<Descriptor> SensorClaims::hold_serial(const std::string& serial) {
  // Simulated units on separate loopback addresses may well share a serial.
  return hold(host_.is_loopback() ? to_string(host_) : "", "sensor " + serial);
}

std::shared_ptr<Descriptor> SensorClaims::hold_address(Ipv4 address) {
  return hold("", "the sensor at " + to_string(address));
}

void SensorClaims::take(const Config& config) {
  Held held;
  for (const SensorConfig& sensor : config.sensors) {
    if (!sensor.serial.empty()) {
      held.push_back(hold_serial(sensor.serial));
    } else if (sensor.address) {
      held.push_back(hold_address(*sensor.address));
    }
  }
  if (held.empty()) {
    held.push_back(hold(to_string(host_), "any sensor that announces itself"));
  }
  of_config_ = std::move(held);
}

SensorClaims::Held SensorClaims::take_unit(const std::string& serial, Ipv4 address) {
  return {hold_serial(with_head_digit(serial)), hold_address(address)};
}

}  // namespace lidard
