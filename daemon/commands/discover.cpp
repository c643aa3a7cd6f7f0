#include "daemon/commands/discover.hpp"

#include "daemon/net/interfaces.hpp"

namespace lidard {

void discover(Ipv4 only_host) {
  const SearchResult result = search_with_all_drivers(only_host, {});
  for (const std::string& failure : result.failures) {
    fmt::print(stderr, "{}\n", failure);
  }
  if (result.units.empty()) {
    throw std::runtime_error("no unit announced itself: " + why_unheard(result.ports));
  }
  const HostNetwork network = HostNetwork::read();
  for (const FoundUnit& unit : result.units) {
    fmt::print("# {} at {}{}\n{}\n\n", unit.model, to_string(unit.address),
               network.path_to(unit.address, only_host, unit.heard_on)
                   ? ""
                   : fmt::format("; out of reach until {} has an address in its subnet",
                                 interface_name(unit.heard_on)),
               unit.advice.empty() ? config_entry(unit.serial) : "# " + unit.advice);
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
