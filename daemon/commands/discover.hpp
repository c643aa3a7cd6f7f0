#pragma once

#include "daemon/drivers/connector.hpp"

namespace lidard {

/// `lidard discover`: prints a config entry for each unit that announces itself. Throws if none
/// does.
void discover(Ipv4 only_host);

/// `lidard discover --set-ip`: stores an address in one unit, and restarts it.
void set_unit_address(Ipv4 only_host, AddressChange change);

}  // namespace lidard
