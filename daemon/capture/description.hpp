// The list of sensors that a recording has among its datagrams, as JSON.
#pragma once

#include <expected>

#include "daemon/sensor/stored_units.hpp"

namespace lidard {

/// How often a recording repeats it.
inline constexpr Nanos description_interval = 1s;

/// For at most `max_sensors` units.
Bytes encode_description(const StoredUnits& units);

/// Adds spaces up to the size of the longest, so that it can be rewritten in place.
Bytes pad_description(Bytes description);

bool is_description(ByteSpan payload);

/// Or why it is unreadable.
std::expected<StoredUnits, std::string> parse_description(ByteSpan payload);

}  // namespace lidard
