#include "daemon/net/interfaces.hpp"

#include <fmt/core.h>
#include <ifaddrs.h>

#include <memory>

#include "daemon/net/udp_socket.hpp"

namespace lidard {
namespace {

std::uint32_t as_number(Ipv4 address) { return ntohl(std::bit_cast<std::uint32_t>(address)); }

Ipv4 ipv4_in(const sockaddr* address) {
  return address_of(*reinterpret_cast<const sockaddr_in*>(address));
}

}  // namespace

bool InterfaceAddress::covers(Ipv4 other) const {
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
      addresses.push_back({entry->ifa_name, ipv4_in(entry->ifa_addr),
                           std::popcount(as_number(ipv4_in(entry->ifa_netmask)))});
    }
  }
  return addresses;
}

std::optional<Ipv4> host_address_for(Ipv4 sensor, Ipv4 only,
                                     const std::vector<InterfaceAddress>& addresses) {
  std::optional<Ipv4> best;
  int best_bits = -1;
  for (const InterfaceAddress& each : addresses) {
    // Every address of the loopback subnet is this machine's, though only one is listed.
    const bool allowed =
        only.is_any() || each.address == only || (only.is_loopback() && each.covers(only));
    if (allowed && each.covers(sensor) && each.prefix_bits > best_bits) {
      best = only.is_any() ? each.address : only;
      best_bits = each.prefix_bits;
    }
  }
  return best;
}

std::string explain_unreachable(Ipv4 only, const std::vector<InterfaceAddress>& addresses) {
  return fmt::format(
      "{}; this machine has {}",
      only.is_any() ? "give this machine an address in its subnet"
                    : "only " + to_string(only) + " may be used, and that is in no subnet with it",
      to_string(addresses));
}

std::optional<std::string> explain_missing(Ipv4 wanted,
                                           const std::vector<InterfaceAddress>& addresses) {
  if (wanted.is_any() || host_address_for(wanted, wanted, addresses)) {
    return std::nullopt;
  }
  return fmt::format("{} is not an address of this machine, which has {}", to_string(wanted),
                     to_string(addresses));
}

std::string to_string(const std::vector<InterfaceAddress>& addresses) {
  std::string text;
  for (const InterfaceAddress& each : addresses) {
    text += fmt::format("{}{}/{} on {}", text.empty() ? "" : ", ", to_string(each.address),
                        each.prefix_bits, each.interface);
  }
  return text.empty() ? "none" : text;
}

}  // namespace lidard
