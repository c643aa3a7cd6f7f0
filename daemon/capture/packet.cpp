#include "daemon/capture/packet.hpp"

#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/udp.h>

#include <algorithm>

namespace lidard {
namespace {

constexpr std::uint16_t ether_type_ipv4 = 0x0800;
// The IP header of a recorded datagram has these two values, which survive any cut and join.
constexpr std::uint16_t recorded_id = 0x4C44;
constexpr std::uint8_t recorded_ttl = 76;

bool is_vlan(std::uint16_t type) { return type == 0x8100 || type == 0x88A8 || type == 0x9100; }

/// Empty unless the packet carries IPv4.
ByteSpan after_link_header(ByteSpan packet, std::size_t type_at, std::size_t length) {
  while (packet.size() >= length) {
    const std::uint16_t type = ntohs(load<std::uint16_t>(packet, type_at));
    packet = packet.subspan(length);
    if (!is_vlan(type)) {
      return type == ether_type_ipv4 ? packet : ByteSpan();
    }
    type_at = 2;
    length = 4;
  }
  return {};
}

ByteSpan find_ip(LinkLayer link, ByteSpan packet) {
  switch (link) {
    case LinkLayer::ethernet:
      return after_link_header(packet, 12, 14);
    case LinkLayer::cooked_v1:
      return after_link_header(packet, 14, 16);
    case LinkLayer::cooked_v2:
      return after_link_header(packet, 0, 20);
    case LinkLayer::loopback:
      return packet.subspan(std::min<std::size_t>(4, packet.size()));
    case LinkLayer::raw_ip:
      break;
  }
  return packet;
}

std::uint16_t checksum(const iphdr& header) {
  std::uint32_t sum = 0;
  for (const std::uint16_t word : std::bit_cast<std::array<std::uint16_t, 10>>(header)) {
    sum += word;
    sum = (sum & 0xFFFFU) + (sum >> 16U);
  }
  return static_cast<std::uint16_t>(~sum);
}

}  // namespace

std::optional<LinkLayer> link_layer(std::uint32_t type) {
  switch (type) {
    case 1:
      return LinkLayer::ethernet;
    case 113:
      return LinkLayer::cooked_v1;
    case 276:
      return LinkLayer::cooked_v2;
    case 0:
    case 108:
      return LinkLayer::loopback;
    case 12:  // What old writers put for 101.
    case 101:
    case 228:
      return LinkLayer::raw_ip;
    default:
      return std::nullopt;
  }
}

std::optional<UdpPacket> find_udp(LinkLayer link, ByteSpan packet) {
  const ByteSpan bytes = find_ip(link, packet);
  if (bytes.size() < sizeof(iphdr)) {
    return std::nullopt;
  }
  const auto ip = load<iphdr>(bytes, 0);
  const std::size_t udp_at = std::size_t{ip.ihl} * 4;
  if (ip.version != 4 || ip.protocol != IPPROTO_UDP || udp_at < sizeof(iphdr) ||
      (ntohs(ip.frag_off) & IP_OFFMASK) != 0 || bytes.size() < udp_at + sizeof(udphdr)) {
    return std::nullopt;
  }
  const auto udp = load<udphdr>(bytes, udp_at);
  if (ntohs(udp.len) < sizeof(udphdr)) {
    return std::nullopt;
  }
  // By the UDP length, since Ethernet padding and checksums may follow.
  const std::size_t length = ntohs(udp.len) - sizeof(udphdr);
  const ByteSpan rest = bytes.subspan(udp_at + sizeof(udphdr));
  const bool is_fragment = (ntohs(ip.frag_off) & IP_MF) != 0;
  return UdpPacket{{std::bit_cast<Ipv4>(ip.saddr), ntohs(udp.source)},
                   {std::bit_cast<Ipv4>(ip.daddr), ntohs(udp.dest)},
                   rest.first(std::min(length, rest.size())),
                   rest.size() < length || is_fragment,
                   is_fragment,
                   ntohs(ip.id) == recorded_id && ip.ttl == recorded_ttl};
}

Bytes wrap_udp(const UdpPacket& packet) {
  const auto udp_length = static_cast<std::uint16_t>(sizeof(udphdr) + packet.payload.size());
  iphdr ip{};
  ip.version = 4;
  ip.ihl = 5;
  ip.tot_len = htons(static_cast<std::uint16_t>(sizeof(ip) + udp_length));
  ip.id = htons(packet.is_recorded ? recorded_id : 0);
  ip.ttl = packet.is_recorded ? recorded_ttl : 64;
  ip.protocol = IPPROTO_UDP;
  ip.saddr = std::bit_cast<std::uint32_t>(packet.from.address);
  ip.daddr = std::bit_cast<std::uint32_t>(packet.to.address);
  ip.check = checksum(ip);
  Bytes bytes =
      pack(ip, htons(packet.from.port), htons(packet.to.port), htons(udp_length), std::uint16_t{0});
  append_bytes(bytes, packet.payload);
  return bytes;
}

}  // namespace lidard
