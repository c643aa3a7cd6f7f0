#pragma once

#include "daemon/drivers/connector.hpp"

namespace lidard::livox {

/// Stores an address in one unit, and restarts it. Returns what to tell the user.
std::string set_unit_address(Ipv4 only_host, const AddressChange& change);

}  // namespace lidard::livox
