#pragma once

#include "daemon/livox/gen1_data.hpp"
#include "daemon/livox/gen2_data.hpp"

namespace lidard {

/// Of either generation.
inline Parsed parse_datagram(ByteSpan bytes, Arrival arrival) {
  return !bytes.empty() && bytes[0] == gen2::data_version ? gen2::parse_data(bytes, arrival)
                                                          : gen1::parse_data(bytes, arrival);
}

}  // namespace lidard
