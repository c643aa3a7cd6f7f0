#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>

namespace lidard {

struct Ipv4 {
  std::array<std::uint8_t, 4> octets{};  ///< In dotted order, as on the wire.

  auto operator<=>(const Ipv4&) const = default;
  bool is_any() const { return *this == Ipv4{}; }
  bool is_loopback() const { return octets[0] == 127; }
};

struct Endpoint {
  Ipv4 address;
  std::uint16_t port = 0;

  bool operator==(const Endpoint&) const = default;
};

/// Both throw std::invalid_argument.
Ipv4 parse_ipv4(const std::string& text);
Endpoint parse_endpoint(const std::string& text);

std::string to_string(Ipv4 address);
std::string to_string(const Endpoint& endpoint);

}  // namespace lidard
