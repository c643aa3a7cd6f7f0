#include "daemon/net/sensor_claims.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <optional>

namespace lidard {
namespace {

/// Nothing if someone else holds it.
std::optional<Descriptor> claim(const std::string& what) {
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length =
      ("lidard/" + what).copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
  if (socket && ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address),
                       static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length)) == 0) {
    return socket;
  }
  if (errno != EADDRINUSE) {
    throw_errno("cannot claim " + what);
  }
  return std::nullopt;
}

}  // namespace

SensorClaims::Claim SensorClaims::hold(const std::string& scope, const std::string& what) {
  std::erase_if(known_, [](const auto& each) { return each.second.expired(); });
  const std::string key = scope + '/' + what;
  if (known_.contains(key)) {
    return known_[key].lock();
  }
  std::optional<Descriptor> fresh = claim(key);
  if (!fresh) {
    throw std::runtime_error("another lidard already takes " + what +
                             ": stop it, or list different sensors in each config");
  }
  auto held = std::make_shared<Descriptor>(std::move(*fresh));
  known_[key] = held;
  return held;
}

SensorClaims::Claim SensorClaims::on_serial(const std::string& serial, Ipv4 host) {
  // Simulated units on separate loopback addresses may well share a serial.
  return hold(host.is_loopback() ? to_string(host) : "", "sensor " + serial);
}

SensorClaims::Claim SensorClaims::on_address(Ipv4 address) {
  return hold("", "the sensor at " + to_string(address));
}

SensorClaims::Claim SensorClaims::on_any(Ipv4 host) {
  return hold(to_string(host), "any sensor that announces itself");
}

}  // namespace lidard
