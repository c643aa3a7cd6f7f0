#include "daemon/net/interfaces.hpp"

#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <sstream>

#include "daemon/net/udp_socket.hpp"

namespace lidard {
namespace {

// A VPN replaces the default route with a few that are wider than this.
constexpr int least_route_bits = 8;

std::uint32_t as_number(Ipv4 address) { return ntohl(std::bit_cast<std::uint32_t>(address)); }

Ipv4 ipv4_in(const sockaddr* address) {
  return address_of(*reinterpret_cast<const sockaddr_in*>(address));
}

std::vector<HostNetwork::Route> main_routes() {
  std::vector<HostNetwork::Route> routes;
  std::ifstream table("/proc/self/net/route");
  for (std::string line; std::getline(table, line);) {
    std::string interface;
    std::string unused;
    std::uint32_t destination = 0;
    std::uint32_t mask = 0;
    std::istringstream fields(line);
    if (fields >> interface >> std::hex >> destination >> unused >> unused >> unused >> unused >>
            unused >> mask &&
        std::popcount(mask) >= least_route_bits) {
      routes.push_back({::if_nametoindex(interface.c_str()),
                        {std::bit_cast<Ipv4>(destination), std::popcount(mask)}});
    }
  }
  return routes;
}

/// Every address of the loopback subnet is this machine's, though only one is listed.
bool stands_for(const InterfaceAddress& entry, Ipv4 own) {
  return entry.subnet.address == own || (own.is_loopback() && entry.subnet.covers(own));
}

/// Such as "127.0.0.1/8 on lo, 10.0.0.5/24 on eth0".
std::string listed(const std::vector<InterfaceAddress>& addresses) {
  std::string text;
  for (const InterfaceAddress& each : addresses) {
    text += fmt::format("{}{}/{} on {}", text.empty() ? "" : ", ", to_string(each.subnet.address),
                        each.subnet.prefix_bits, each.interface);
  }
  return text.empty() ? "none" : text;
}

}  // namespace

bool Subnet::covers(Ipv4 other) const {
  return std::countl_zero(as_number(address) ^ as_number(other)) >= prefix_bits;
}

std::vector<InterfaceAddress> interface_addresses() {
  ifaddrs* list = nullptr;
  if (::getifaddrs(&list) != 0) {
    throw_errno("cannot list the network interfaces");
  }
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(list, ::freeifaddrs);
  std::vector<InterfaceAddress> addresses;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr && entry->ifa_netmask && entry->ifa_addr->sa_family == AF_INET) {
      addresses.push_back(
          {entry->ifa_name,
           {ipv4_in(entry->ifa_addr), std::popcount(as_number(ipv4_in(entry->ifa_netmask)))},
           ::if_nametoindex(entry->ifa_name),
           (entry->ifa_flags & IFF_RUNNING) != 0});
    }
  }
  return addresses;
}

HostNetwork HostNetwork::read() { return {interface_addresses(), main_routes()}; }

std::vector<Path> HostNetwork::paths_to(Ipv4 unit, Ipv4 only) const {
  // An address in the unit's subnet comes before any other, since the unit needs no gateway for it.
  std::vector<std::pair<std::pair<bool, int>, Path>> ranked;
  for (const InterfaceAddress& each : addresses) {
    if (!only.is_any() && !stands_for(each, only)) {
      continue;
    }
    const Path path{only.is_any() ? each.subnet.address : only, each.index};
    if (each.subnet.covers(unit)) {
      ranked.push_back({{true, each.subnet.prefix_bits}, path});
    }
    for (const Route& route : routes) {
      if (route.interface == each.index && route.destination.covers(unit)) {
        ranked.push_back({{false, route.destination.prefix_bits}, path});
      }
    }
  }
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& each) { return each.first; });
  std::vector<Path> paths;
  for (const auto& [rank, path] : ranked) {
    if (!std::ranges::contains(paths, path.interface, &Path::interface)) {
      paths.push_back(path);
    }
  }
  return paths;
}

std::optional<Path> HostNetwork::path_to(Ipv4 unit, Ipv4 only, unsigned heard_on) const {
  for (const Path& path : paths_to(unit, only)) {
    if (heard_on == 0 || path.interface == heard_on) {
      return path;
    }
  }
  return std::nullopt;
}

std::string HostNetwork::explain_unreachable(Ipv4 only, unsigned heard_on) const {
  const std::string place = heard_on == 0 ? "this machine" : interface_name(heard_on);
  return fmt::format("{}; this machine has {}",
                     only.is_any()
                         ? fmt::format("give {} an address in its subnet, or a route to it", place)
                         : fmt::format("only {} may be used, and that is in no subnet with it{}",
                                       to_string(only), heard_on == 0 ? "" : " on " + place),
                     listed(addresses));
}

std::optional<std::string> HostNetwork::explain_missing(Ipv4 wanted) const {
  if (wanted.is_any() || find(wanted) != nullptr) {
    return std::nullopt;
  }
  return fmt::format("{} is not an address of this machine, which has {}", to_string(wanted),
                     listed(addresses));
}

const InterfaceAddress* HostNetwork::find(Ipv4 own) const {
  const auto found = std::ranges::find_if(
      addresses, [&](const InterfaceAddress& each) { return stands_for(each, own); });
  return found == addresses.end() ? nullptr : &*found;
}

std::string interface_name(unsigned index) {
  std::array<char, IF_NAMESIZE> name{};
  return ::if_indextoname(index, name.data()) != nullptr ? name.data()
                                                         : "an interface that is gone";
}

}  // namespace lidard
