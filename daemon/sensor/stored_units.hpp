#pragma once

#include <algorithm>
#include <vector>

#include "daemon/sensor/unit_facts.hpp"

namespace lidard {

/// What a file says of its sensors.
struct StoredUnits : std::vector<UnitFacts> {
  /// Null if it is not there.
  const UnitFacts* find(const Sender& sender) const {
    const auto found =
        std::ranges::find_if(*this, [&](const UnitFacts& unit) { return unit.sends_as(sender); });
    return found == end() ? nullptr : &*found;
  }

  /// Or else what its data has shown.
  UnitFacts of(const UnitFacts& heard) const {
    const UnitFacts* stored = find(heard.sender);
    return stored ? *stored : heard;
  }

  bool has_name(const std::string& name) const {
    return std::ranges::contains(*this, name, &UnitFacts::name);
  }

  bool has_address(Ipv4 address) const {
    return std::ranges::any_of(
        *this, [&](const UnitFacts& unit) { return unit.sender.address == address; });
  }

  /// Whether one of them has the place or the name of `unit`.
  bool clashes_with(const UnitFacts& unit) const {
    return find(unit.sender) != nullptr || has_name(unit.name());
  }
};

}  // namespace lidard
