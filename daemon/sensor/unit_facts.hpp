#pragma once

#include <fmt/format.h>

#include "daemon/base/address.hpp"
#include "daemon/sensor/model.hpp"
#include "shm_protocol/clock.hpp"

namespace lidard {

inline constexpr std::size_t max_sensors = 64;

/// In upper case; nothing unless it is from 1 to that many letters and digits.
std::optional<std::string> plain_serial(std::string_view text, std::size_t max_length = 24);

/// A unit's serial in the form that the config has.
std::string comparable_serial(const std::string& serial);

/// What is known of a unit, from its session, its data or a file.
struct UnitFacts {
  Sender sender;
  bool is_on_hub = false;
  std::string serial;  ///< Empty where only data is seen.
  const Model* model = nullptr;
  std::optional<Pose> stored_pose;  ///< Every unit that a file describes has one.
  std::string stored_name;

  bool operator==(const UnitFacts&) const = default;

  std::string place() const {
    const std::string address = to_string(sender.address);
    return is_on_hub ? fmt::format("{}-{}-{}", address, sender.slot, sender.head) : address;
  }

  /// Unless the config gives another.
  std::string name() const {
    if (!stored_name.empty()) {
      return stored_name;
    }
    return serial.empty() ? place() : serial;
  }

  bool sends_as(const Sender& other) const {
    return is_on_hub ? sender == other : sender.address == other.address;
  }
};

}  // namespace lidard
