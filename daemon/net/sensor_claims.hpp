#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/base/address.hpp"
#include "shm_protocol/descriptor.hpp"

namespace lidard {

/// Keeps two daemons from taking one sensor. A claim is an abstract socket name, so it covers just
/// the network namespace that reaches the sensor, and ends with its process. Within this daemon,
/// claims are shared. Each call throws if another daemon has the claim.
class SensorClaims {
 public:
  using Claim = std::shared_ptr<Descriptor>;

  Claim on_serial(const std::string& serial, Ipv4 host);
  Claim on_address(Ipv4 address);

  /// For a config that names no unit.
  Claim on_any(Ipv4 host);

 private:
  Claim hold(const std::string& scope, const std::string& what);

  std::map<std::string, std::weak_ptr<Descriptor>> known_;
};

}  // namespace lidard
