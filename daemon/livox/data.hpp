#pragma once

#include "daemon/livox/address.hpp"
#include "daemon/livox/gen1_data.hpp"
#include "daemon/livox/gen2_data.hpp"

namespace lidard {

/// Of either generation.
inline Parsed parse_datagram(ByteSpan bytes, Arrival arrival,
                             Checksum checksum = Checksum::checked) {
  return !bytes.empty() && bytes[0] <= gen2::avia2_data_version
             ? gen2::parse_data(bytes, arrival, checksum)
             : gen1::parse_data(bytes, arrival);
}

inline Sender sender_of(const UdpPacket& packet) {
  const ByteSpan bytes = packet.payload;
  return bytes.size() >= gen1::data_header_bytes && bytes[0] == gen1::data_version
             ? Sender{packet.from.address, bytes[1], bytes[2]}
             : Sender{packet.from.address};
}

}  // namespace lidard
