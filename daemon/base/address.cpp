#include "daemon/base/address.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <charconv>
#include <stdexcept>

#include "shm_protocol/names.hpp"

namespace lidard {

Ipv4 parse_ipv4(const std::string& text) {
  Ipv4 address;
  if (text.contains('\0') || ::inet_pton(AF_INET, text.c_str(), address.octets.data()) != 1) {
    throw std::invalid_argument(quote(text) + " is not an IPv4 address such as 192.168.1.50");
  }
  return address;
}

Endpoint parse_endpoint(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  const char* end = text.data() + text.size();
  std::uint16_t port = 0;
  if (colon == std::string::npos || std::from_chars(&text[colon + 1], end, port).ptr != end ||
      port == 0) {
    throw std::invalid_argument(quote(text) + " is not IP:PORT with a port from 1 to 65535");
  }
  return {parse_ipv4(text.substr(0, colon)), port};
}

std::string to_string(Ipv4 address) { return fmt::format("{}", fmt::join(address.octets, ".")); }

std::string to_string(const Endpoint& endpoint) {
  return fmt::format("{}:{}", to_string(endpoint.address), endpoint.port);
}

}  // namespace lidard
