#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>

#include "daemon/base/bytes.hpp"

namespace lidard {

struct Ipv4 {
  std::array<std::uint8_t, 4> octets{};  ///< In dotted order, as on the wire.

  auto operator<=>(const Ipv4&) const = default;
  bool is_any() const { return *this == Ipv4{}; }
  bool is_loopback() const { return octets[0] == 127; }
  bool is_multicast() const { return octets[0] >= 224 && octets[0] < 240; }
};

struct Endpoint {
  Ipv4 address;
  std::uint16_t port = 0;

  bool operator==(const Endpoint&) const = default;
};

/// This machine's end of the way to a unit.
struct Path {
  Ipv4 host;
  unsigned interface = 0;  ///< Its index; 0 leaves the choice to the routing table.

  bool operator==(const Path&) const = default;
};

/// Whose data a datagram is. The LiDARs on a hub share its address.
struct Sender {
  Ipv4 address;
  std::uint8_t slot = 0, head = 0;  ///< 0 unless the datagram says.

  auto operator<=>(const Sender&) const = default;
};

struct UdpPacket {
  Endpoint from;
  Endpoint to;
  ByteSpan payload;
  bool is_cut = false;       ///< A capture kept only the start of the payload.
  bool is_fragment = false;  ///< It is cut because it is the first of several IP fragments.
  bool is_recorded = false;  ///< It is marked as part of one of our recordings.
};

/// Both throw std::invalid_argument.
Ipv4 parse_ipv4(const std::string& text);
Endpoint parse_endpoint(const std::string& text);

std::string to_string(Ipv4 address);
std::string to_string(const Endpoint& endpoint);

}  // namespace lidard
