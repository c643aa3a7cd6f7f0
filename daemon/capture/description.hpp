// The list of sensors that a recording has as its first datagram: JSON, padded with spaces.
#pragma once

#include "daemon/capture/capture_reader.hpp"

namespace lidard {

/// Always of one size, so that it can be rewritten in place. Holds `max_sensors` units.
Bytes encode_description(const StoredUnits& units);

bool is_description(ByteSpan payload);

/// Throws std::invalid_argument.
StoredUnits parse_description(ByteSpan payload);

}  // namespace lidard
