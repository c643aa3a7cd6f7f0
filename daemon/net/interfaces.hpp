#pragma once

#include <optional>
#include <vector>

#include "daemon/base/address.hpp"

namespace lidard {

struct InterfaceAddress {
  std::string interface;
  Ipv4 address;
  int prefix_bits = 0;

  bool covers(Ipv4 other) const;
};

std::vector<InterfaceAddress> interface_addresses();

/// The address in the narrowest subnet that holds `sensor`. Unless `only` is 0.0.0.0, no other
/// address is considered.
std::optional<Ipv4> host_address_for(Ipv4 sensor, Ipv4 only,
                                     const std::vector<InterfaceAddress>& addresses);

/// Why `host_address_for` gave nothing, and what to do.
std::string explain_unreachable(Ipv4 only, const std::vector<InterfaceAddress>& addresses);

/// Nothing if this machine has the address, or if it is 0.0.0.0.
std::optional<std::string> explain_missing(Ipv4 wanted,
                                           const std::vector<InterfaceAddress>& addresses);

/// Such as "127.0.0.1/8 on lo, 10.0.0.5/24 on eth0".
std::string to_string(const std::vector<InterfaceAddress>& addresses);

}  // namespace lidard
