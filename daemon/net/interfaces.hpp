// This machine's addresses and routes, and the ways to a unit that follow from them.
#pragma once

#include <optional>
#include <vector>

#include "daemon/base/address.hpp"

namespace lidard {

struct Subnet {
  Ipv4 address;
  int prefix_bits = 0;

  bool covers(Ipv4 other) const;
};

struct InterfaceAddress {
  std::string interface;
  Subnet subnet;  ///< With this machine's own address in it.
  unsigned index = 0;
  bool has_link = true;

  Path path() const { return {subnet.address, index}; }
};

std::vector<InterfaceAddress> interface_addresses();

/// In each call, `only` is the one address of this machine that may be used, or 0.0.0.0 for all.
struct HostNetwork {
  struct Route {
    unsigned interface;
    Subnet destination;
  };

  std::vector<InterfaceAddress> addresses;
  std::vector<Route> routes;  ///< Without the default ones, which lead away from the vehicle.

  static HostNetwork read();

  /// One for each interface that has the unit's subnet or a route to it, the narrowest first.
  std::vector<Path> paths_to(Ipv4 unit, Ipv4 only) const;

  /// The one through the interface on which the unit was heard; the first if that is 0.
  std::optional<Path> path_to(Ipv4 unit, Ipv4 only, unsigned heard_on) const;

  /// Why there is no path, and what to do.
  std::string explain_unreachable(Ipv4 only, unsigned heard_on = 0) const;

  /// Nothing if this machine has the address, or if it is 0.0.0.0.
  std::optional<std::string> explain_missing(Ipv4 wanted) const;

  /// The entry of one of this machine's addresses; null for any other address.
  const InterfaceAddress* find(Ipv4 own) const;
};

/// Such as "eth0".
std::string interface_name(unsigned index);

}  // namespace lidard
