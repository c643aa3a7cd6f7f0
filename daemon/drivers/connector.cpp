#include "daemon/drivers/connector.hpp"

namespace lidard {

SearchResult search_with_all_drivers(Ipv4 host, std::span<const SensorConfig> listed) {
  SearchResult all;
  for (const Connector* connector : drivers_with<Connector>()) {
    const SearchResult result = connector->search(host, listed);
    std::ranges::copy(result.units, std::back_inserter(all.units));
    std::ranges::copy(result.failures, std::back_inserter(all.failures));
    all.ports += (all.ports.empty() ? "" : ", ") + result.ports;
  }
  return all;
}

std::string why_unheard(const std::string& ports) {
  return "a unit that a running lidard or another host has taken does not announce itself; "
         "otherwise check the cable, the power, and that the firewall lets in UDP broadcasts to "
         "ports " +
         ports;
}

}  // namespace lidard
