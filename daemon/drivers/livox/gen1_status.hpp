// The status word of Gen1 datagrams and heartbeats.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "daemon/sensor/driver.hpp"

namespace lidard::livox::gen1 {

inline constexpr auto conditions = [] {
  using enum Condition::Weight;
  return std::to_array<Condition>(
      {{0, 3, 1, warning, "temperature", "the unit is too hot or too cold; check its cooling"},
       {0, 3, 2, error, "extreme temperature",
        "the unit's temperature is extreme, and it will stop; cool it or switch it off"},
       {2, 3, 1, warning, "voltage", "the unit's voltage is high; check its power supply"},
       {2, 3, 2, error, "extreme voltage",
        "the unit's voltage is extremely high; switch it off and check its power supply"},
       {4, 3, 1, warning, "motor warning", "motor warning; check the mount for strong vibration"},
       {4, 3, 2, error, "motor failure", "the motor has failed; power-cycle or replace the unit"},
       {6, 3, 1, warning, "dirty window", "the window is dirty or blocked; clean it"},
       {8, 1, 1, error, "firmware error", "the firmware is damaged; flash it with Livox Viewer"},
       {9, 1, 1, note, "PPS present", "a PPS signal is present"},
       {10, 1, 1, warning, "end of life",
        "the unit is near the end of its life; plan to replace it"},
       {11, 1, 1, warning, "fan warning", "fan warning; check that the fan is on and turns freely"},
       {12, 1, 1, note, "self-heating", "the unit is heating itself against the cold"},
       {13, 1, 1, note, "PTP present", "a PTP master is present"},
       {14, 7, 4, warning, "sync fault",
        "time sync has failed; check the PTP master or the PPS wire"},
       {30, 3, 1, note, "system warning", "the unit's overall state is warning"},
       {30, 3, 2, error, "system error", "the unit's overall state is error; power-cycle it"}});
}();

}  // namespace lidard::livox::gen1
