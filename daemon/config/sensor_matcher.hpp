#pragma once

#include "daemon/config/config.hpp"

namespace lidard {

/// Says which configured sensor a unit is, if any.
class SensorMatcher {
 public:
  explicit SensorMatcher(std::vector<SensorConfig> listed) : listed_(std::move(listed)) {}

  /// With no list, every unit gets the defaults.
  std::optional<SensorConfig> identify(const UnitFacts& unit) const;

  /// An entry with neither serial nor address stays with the first unit that is confirmed.
  void confirm(const UnitFacts& unit);

  const std::vector<SensorConfig>& listed() const { return listed_; }

 private:
  std::vector<SensorConfig> listed_;
};

}  // namespace lidard
