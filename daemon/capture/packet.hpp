// UDP datagrams inside captured link-layer packets.
#pragma once

#include <optional>

#include "daemon/base/address.hpp"
#include "daemon/base/bytes.hpp"

namespace lidard {

enum class LinkLayer { ethernet, cooked_v1, cooked_v2, loopback, raw_ip };

/// For a link type as pcap and pcapng files give it. Nothing for one that is not read.
std::optional<LinkLayer> link_layer(std::uint32_t type);

/// Nothing for other traffic: anything but the start of a UDP datagram over IPv4. VLAN tags are
/// skipped.
std::optional<UdpPacket> find_udp(LinkLayer link, ByteSpan packet);

/// As raw IP.
Bytes wrap_udp(const UdpPacket& packet);

}  // namespace lidard
