// UDP datagrams inside captured link-layer packets.
#pragma once

#include <optional>

#include "daemon/livox/address.hpp"
#include "daemon/livox/bytes.hpp"

namespace lidard {

enum class LinkLayer { ethernet, cooked_v1, cooked_v2, raw_ip };

/// Nothing for other traffic: anything but whole, unfragmented UDP over IPv4. VLAN tags are
/// skipped.
std::optional<UdpPacket> find_udp(LinkLayer link, ByteSpan packet);

/// As raw IP.
Bytes wrap_udp(const UdpPacket& packet);

}  // namespace lidard
