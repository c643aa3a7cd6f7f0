// What the status, `doctor` and `discover` say of the units that are there, and of those that are
// not.
#pragma once

#include "daemon/config/config.hpp"
#include "daemon/net/interfaces.hpp"

namespace lidard {

/// A unit that is looking for a host.
struct FoundUnit {
  std::string serial;
  Ipv4 address;
  unsigned heard_on = 0;       ///< The index of the interface.
  std::string model;           ///< For messages.
  bool needs_listing = false;  ///< The daemon takes it only if the config lists it.
  std::string advice;          ///< If it gets no [[sensor]] entry of its own: what to do instead.
};

/// The lines that list the unit in a config.
std::string config_entry(const std::string& serial);

/// Ends with those lines.
std::string how_to_list(const std::string& serial);

std::string explain_shared_serial(const std::string& serial, Ipv4 one, Ipv4 other);

/// For a sensor that is only listened to.
std::string explain_no_data(const SensorConfig& sensor, const Endpoint& listen);

/// Why a listed sensor may not be heard, and what to do. `unlisted` are the units that are heard
/// and not in the config, and `only` is as in HostNetwork.
std::string explain_absence(const SensorConfig& sensor, std::span<const FoundUnit> unlisted,
                            Ipv4 only, const HostNetwork& network);

}  // namespace lidard
