#include "daemon/drivers/livox/gen2_faults.hpp"

#include <fmt/format.h>

namespace lidard::livox::gen2 {
namespace {

struct Fault {
  std::uint16_t first_id, last_id;
  std::string_view name;
  std::string_view text;
};

constexpr auto known_faults = std::to_array<Fault>(
    {{0x0102, 0x0103, "temperature", "the unit's surroundings are hot; check its cooling"},
     {0x0104, 0x0104, "dirty window", "the window is dirty or blocked; clean it"},
     {0x0105, 0x0105, "update failed", "a firmware update has failed; repeat it with Livox Viewer"},
     {0x0106, 0x0106, "fan warning", "the fan's speed is abnormal; check that it turns freely"},
     {0x0111, 0x0112, "inner temperature", "the unit's inner temperature is abnormal; cool it"},
     {0x0113, 0x0113, "IMU stopped", "the IMU has stopped; power-cycle the unit"},
     {0x0114, 0x0115, "extreme temperature",
      "the unit's surroundings are too hot, and it will stop; cool it"},
     {0x0116, 0x0116, "voltage", "the unit's voltage is abnormal; check its power supply"},
     {0x0117, 0x0118, "damage", "the unit reports inner damage; power-cycle or replace it"},
     {0x0201, 0x0201, "warming up", "the scanner is warming up"},
     {0x0210, 0x021C, "scanner fault",
      "the scanner has a fault; check the mount, and power-cycle the unit"},
     {0x0310, 0x0312, "inner temperature", "the unit is overheating; cool it"},
     {0x0313, 0x0315, "ranging fault",
      "the laser's power or the ranging is suspect; power-cycle the unit"},
     {0x0316, 0x0318, "strong reflector", "a strong reflector is in view; move it or the unit"},
     {0x0401, 0x0401, "link dropped", "the unit's link has dropped and come back; check its cable"},
     {0x0402, 0x0403, "PTP fault", "PTP is lost, far off or of version 2.1; check the master"},
     {0x0405, 0x0406, "sync fault", "time sync is failing or inexact; check the time source"},
     {0x0404, 0x0409, "sync fault", "time sync is failing; check the PPS wire and the GPS signal"},
     {0x040A, 0x040A, "two masters", "both PTP and gPTP are present; leave only one"}});

/// By the number of a two-bit field. The vendor says that they differ between firmware versions.
constexpr auto hap_faults = std::to_array<Fault>(
    {{14, 14, "temperature", "the unit's temperature is abnormal; check its cooling"},
     {16, 16, "window heater", "the window's heater has a fault"},
     {19, 20, "poor link", "the unit's link is poor or has dropped; check its cable"},
     {22, 22, "temperature", "the unit's temperature is abnormal; check its cooling"},
     {24, 24, "voltage", "the unit's voltage is abnormal; check its power supply"},
     {26, 27, "dirty window", "the window is dirty or blocked; clean it"},
     {29, 29, "bad commands", "the unit gets damaged commands; check its cable"},
     {30, 30, "sync fault", "time sync is failing; check the gPTP master"}});

/// A unit with no such wire reports these for minutes at a time.
bool is_about_the_pps_wire(std::uint32_t id) {
  return id == 0x0404 || (id >= 0x0407 && id <= 0x0409);
}

void add_fault(std::vector<Problem>& problems, std::span<const Fault> table, std::size_t id,
               const std::string& label, Severity severity) {
  const auto fault = std::ranges::find_if(
      table, [&](const Fault& each) { return id >= each.first_id && id <= each.last_id; });
  const bool is_known = fault != table.end();
  const std::string name = is_known ? std::string(fault->name) : label;
  if (!std::ranges::contains(problems, name, &Problem::name)) {
    problems.push_back({name, severity,
                        is_known ? fmt::format("{} ({})", fault->text, label)
                                 : "the unit reports " + label + "; see its manual"});
  }
}

/// Says only which part is unwell, and how badly.
void add_diagnosis(std::vector<Problem>& problems, std::uint32_t nibbles) {
  for (const char* part : {"system", "scanner", "ranging", "communication"}) {
    if (const std::uint32_t level = nibbles & 15U; level > 0) {
      const std::string name = fmt::format("{} {}", part, level == 1 ? "warning" : "error");
      problems.push_back({name, level == 1 ? Severity::warning : Severity::error,
                          "the unit reports a " + name + "; power-cycle it if that lasts"});
    }
    nibbles >>= 4U;
  }
}

}  // namespace

std::vector<Problem> faults_of(const Keys& values, bool has_pps_wire) {
  using Codes = std::array<std::uint32_t, 8>;
  std::vector<Problem> problems;
  for (const std::uint32_t code : value_of<Codes>(values, Key::faults).value_or(Codes{})) {
    // The levels are 1 for information, 2 for a warning, and more for an error.
    if (const std::uint32_t level = code & 0xFFU;
        level >= 2 && (has_pps_wire || !is_about_the_pps_wire(code >> 16U))) {
      add_fault(problems, known_faults, code >> 16U, fmt::format("fault {:#06x}", code >> 16U),
                level == 2 ? Severity::warning : Severity::error);
    }
  }
  const std::uint64_t fields = value_of<std::uint64_t>(values, Key::hap_faults).value_or(0);
  for (std::size_t field = 0; field < 32; ++field) {
    if ((fields >> (2 * field) & 3U) == 3) {
      add_fault(problems, hap_faults, field, fmt::format("status field {}", field),
                Severity::warning);
    }
  }
  if (!values.contains(Key::faults)) {
    add_diagnosis(problems, value_of<std::uint16_t>(values, Key::diagnosis).value_or(0));
  }
  return problems;
}

}  // namespace lidard::livox::gen2
