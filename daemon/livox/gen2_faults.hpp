// The fault codes of the Mid-360 family.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace lidard::gen2 {

struct Fault {
  std::uint16_t first_id, last_id;
  std::string_view name;
  std::string_view text;
};

inline constexpr auto known_faults = std::to_array<Fault>(
    {{0x0102, 0x0103, "temperature", "the unit's surroundings are hot; check its cooling"},
     {0x0104, 0x0104, "dirty window", "the window is dirty or blocked; clean it"},
     {0x0105, 0x0105, "update failed", "a firmware update has failed; repeat it with Livox Viewer"},
     {0x0111, 0x0112, "inner temperature", "the unit's inner temperature is abnormal; cool it"},
     {0x0113, 0x0113, "IMU stopped", "the IMU has stopped; power-cycle the unit"},
     {0x0114, 0x0115, "extreme temperature",
      "the unit's surroundings are too hot, and it will stop; cool it"},
     {0x0116, 0x0116, "voltage", "the unit's voltage is abnormal; check its power supply"},
     {0x0117, 0x0118, "damage", "the unit reports inner damage; power-cycle or replace it"},
     {0x0201, 0x0201, "warming up", "the scanner is warming up"},
     {0x0210, 0x021C, "scanner fault",
      "the scanner has a fault; check the mount, and power-cycle the unit"},
     {0x0401, 0x0401, "link dropped", "the unit's link has dropped and come back; check its cable"},
     {0x0402, 0x0403, "PTP fault", "PTP is lost, far off or of version 2.1; check the master"},
     {0x0404, 0x0409, "sync fault", "time sync is failing; check the PPS wire and the GPS signal"},
     {0x040A, 0x040A, "two masters", "both PTP and gPTP are present; leave only one"}});

/// Null if the id is unknown.
constexpr const Fault* find_fault(std::uint32_t code) {
  const auto* found = std::ranges::find_if(known_faults, [id = code >> 16U](const Fault& each) {
    return id >= each.first_id && id <= each.last_id;
  });
  return found == known_faults.end() ? nullptr : found;
}

/// The levels are 1 for information, 2 for a warning, and more for an error.
constexpr std::uint32_t level_of(std::uint32_t code) { return code & 0xFFU; }

}  // namespace lidard::gen2
