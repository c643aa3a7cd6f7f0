#pragma once

#include <optional>

#include "daemon/livox/address.hpp"

namespace lidard {

/// `lidard discover`: prints a config entry for each unit that announces itself. Throws if none
/// does.
void discover(Ipv4 only_host);

struct AddressChange {
  std::string serial;
  std::string address;  ///< "dhcp", or IP with an optional /BITS.
  std::optional<Ipv4> gateway;
};

/// `lidard discover --set-ip`: stores an address in one unit, and restarts it.
void set_unit_address(Ipv4 only_host, const AddressChange& change);

}  // namespace lidard
