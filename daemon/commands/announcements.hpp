#pragma once

#include <map>

#include "daemon/livox/address.hpp"
#include "daemon/livox/gen1_control.hpp"
#include "shm_protocol/clock.hpp"

namespace lidard {

struct HeardUnit {
  Ipv4 address;
  std::uint8_t device_type;
  std::optional<Ipv4> host;  ///< Our address in its subnet.
};

/// The units that announce themselves within `duration`, by serial. It sends nothing.
std::map<std::string, HeardUnit> hear_units(Ipv4 only_host, Nanos duration);

/// Long enough to hear each unit twice.
inline constexpr Nanos hearing_time = 2200ms;

}  // namespace lidard
