#pragma once

#include <map>

#include "daemon/service/config.hpp"
#include "shm_protocol/descriptor.hpp"

namespace lidard {

/// Keeps two daemons from taking one sensor. Within this one, claims are shared.
class SensorClaims {
 public:
  using Held = std::vector<std::shared_ptr<Descriptor>>;

  explicit SensorClaims(Ipv4 host) : host_(host) {}

  /// Replaces the config's claims. Both throw, with nothing changed, if another daemon has one.
  void take(const Config& config);
  Held take_unit(const std::string& serial, Ipv4 address);

 private:
  std::shared_ptr<Descriptor> hold(const std::string& scope, const std::string& what);
  std::shared_ptr<Descriptor> hold_serial(const std::string& serial);
  std::shared_ptr<Descriptor> hold_address(Ipv4 address);

  Ipv4 host_;
  std::map<std::string, std::weak_ptr<Descriptor>> known_;
  Held of_config_;
};

}  // namespace lidard
