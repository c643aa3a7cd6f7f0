#include "daemon/commands/discover.hpp"

#include "daemon/net/interfaces.hpp"

namespace lidard {

void discover(Ipv4 only_host) {
  std::vector<FoundUnit> units;
  std::vector<std::string> ports;
  for (const Connector* connector : drivers_with<Connector>()) {
    const SearchResult result = connector->search(only_host, {});
    if (!result.failure.empty()) {
      fmt::print(stderr, "{}\n", result.failure);
    }
    std::ranges::copy(result.units, std::back_inserter(units));
    ports.push_back(result.ports);
  }
  if (units.empty()) {
    throw std::runtime_error("no unit announced itself: " +
                             why_unheard(fmt::format("{}", fmt::join(ports, ", "))));
  }
  for (const FoundUnit& unit : units) {
    fmt::print("# {} at {}{}\n", unit.model, to_string(unit.address),
               host_address_for(unit.address, only_host, interface_addresses())
                   ? ""
                   : "; out of reach until this machine has an address in its subnet");
    if (unit.advice.empty()) {
      fmt::print("[[sensor]]\nname = \"{0}\"\nserial = \"{0}\"\n\n", unit.serial);
    } else {
      fmt::print("# {}\n\n", unit.advice);
    }
  }
}

void set_unit_address(Ipv4 only_host, AddressChange change) {
  change.serial = checked_serial(change.serial);
  for (const Connector* connector : drivers_with<Connector>()) {
    if (const std::optional<std::string> outcome = connector->set_address(only_host, change)) {
      fmt::print(stderr, "{}\n", *outcome);
      return;
    }
  }
  throw std::invalid_argument("lidard cannot set the address of " + change.serial);
}

}  // namespace lidard
