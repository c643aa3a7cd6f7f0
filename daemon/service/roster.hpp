#pragma once

#include "daemon/service/config.hpp"

namespace lidard {

/// Says which configured sensor a unit is, if any.
class Roster {
 public:
  explicit Roster(std::vector<SensorConfig> listed) : listed_(std::move(listed)) {}

  /// `serial` is empty where only data is seen. With no list, every unit gets the defaults and is
  /// named by its serial or else its address.
  std::optional<SensorConfig> identify(const std::string& serial, Ipv4 address) const;

  /// An entry with neither serial nor address stays with the first unit that is confirmed.
  void confirm(const std::string& serial, Ipv4 address);

  const std::vector<SensorConfig>& listed() const { return listed_; }

 private:
  std::vector<SensorConfig> listed_;
};

}  // namespace lidard
