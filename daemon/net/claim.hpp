#pragma once

#include <optional>
#include <string>

#include "shm_protocol/descriptor.hpp"

namespace lidard {

/// Keeps two daemons from using one sensor. The claim is an abstract socket name, so it covers
/// just the network namespace that reaches the sensor, and ends with its process.
/// Nothing if someone else holds it.
std::optional<Descriptor> claim(const std::string& what);

}  // namespace lidard
