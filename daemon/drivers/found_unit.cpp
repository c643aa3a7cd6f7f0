#include "daemon/drivers/found_unit.hpp"

#include <fmt/format.h>

namespace lidard {
namespace {

constexpr std::string_view usual_checks =
    "check its cable and power, the firewall, and that no other host has it";

/// The unit that the entry most likely means: the one whose address has most in common with the
/// entry's, from the first two numbers on.
const FoundUnit* nearest(Ipv4 address, std::span<const FoundUnit> units) {
  for (int bits = 32; bits >= 16; --bits) {
    for (const FoundUnit& unit : units) {
      if (Subnet{address, bits}.covers(unit.address)) {
        return &unit;
      }
    }
  }
  return nullptr;
}

std::string suggest(const FoundUnit& unit, const std::string& sought) {
  return fmt::format(
      "no unit answers {}, but {} does at {}; if that is the one, correct the config", sought,
      unit.serial, to_string(unit.address));
}

std::string explain_silence_at(Ipv4 address, Ipv4 only, const HostNetwork& network) {
  const std::vector<Path> paths = network.paths_to(address, only);
  if (paths.empty()) {
    return fmt::format("{} is out of reach: {}", to_string(address),
                       network.explain_unreachable(only));
  }
  std::vector<std::string> names;
  bool has_link = false;
  for (const Path& path : paths) {
    names.push_back(interface_name(path.interface));
    has_link = has_link || network.find(path.host)->has_link;
  }
  const std::string start =
      fmt::format("nothing answers at {} on {}", to_string(address), fmt::join(names, " or "));
  if (!has_link) {
    return start + ", where there is no link; check its cable and power";
  }
  const std::vector<Path> all = network.paths_to(address, {});
  if (all.size() == 1) {
    return fmt::format("{}; {}", start, usual_checks);
  }
  return fmt::format(
      "{}; {}; {} and {} both lead to it, so with rp_filter = 1 it also needs a route of its own, "
      "as from: ip route add {} dev PORT",
      start, usual_checks, interface_name(all[0].interface), interface_name(all[1].interface),
      to_string(address));
}

}  // namespace

std::string config_entry(const std::string& serial) {
  return fmt::format("[[sensor]]\nname = \"{0}\"\nserial = \"{0}\"", serial);
}

std::string how_to_list(const std::string& serial) {
  return "to take it, add these lines to the config:\n" + config_entry(serial);
}

std::string explain_shared_serial(const std::string& serial, Ipv4 one, Ipv4 other) {
  return fmt::format(
      "the units at {} and {} both have the serial {}; list each by its address, and not by that "
      "serial",
      to_string(std::min(one, other)), to_string(std::max(one, other)), serial);
}

std::string explain_no_data(const SensorConfig& sensor, const Endpoint& listen) {
  return fmt::format(
      "no data{} arrives at {}; check that the unit is set to send there, its cable and power, and "
      "the firewall",
      sensor.address ? " from " + to_string(*sensor.address) : "", to_string(listen));
}

std::string explain_absence(const SensorConfig& sensor, std::span<const FoundUnit> unlisted,
                            Ipv4 only, const HostNetwork& network) {
  if (!sensor.address) {
    const std::string sought =
        sensor.serial.empty() ? "for it" : "with the serial " + sensor.serial;
    return unlisted.empty() ? fmt::format("no unit answers {}; {}", sought, usual_checks)
                            : suggest(unlisted.front(), sought);
  }
  const Ipv4 address = *sensor.address;
  if (const InterfaceAddress* own = network.find(address); own && !address.is_loopback()) {
    return fmt::format(
        "this machine itself has the unit's address, {} on {}; give the machine another one in "
        "that subnet",
        to_string(address), own->interface);
  }
  const FoundUnit* likely = nearest(address, unlisted);
  if (!likely) {
    return explain_silence_at(address, only, network);
  }
  return likely->address == address
             ? fmt::format("the unit at {} has the serial {}, and the config says {}",
                           to_string(address), likely->serial, sensor.serial)
             : suggest(*likely, "at " + to_string(address));
}

}  // namespace lidard
