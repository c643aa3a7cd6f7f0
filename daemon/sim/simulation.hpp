#pragma once

#include <functional>

#include "daemon/sim/wired_unit.hpp"

namespace lidard::sim {

/// `count` sensors like `first`, with rising addresses and serials. A Mid-100 is three units.
std::vector<UnitPlan> multiply(const UnitPlan& first, int count);

/// A Hub like `plan`, with a sensor of each of these models in a slot.
UnitPlan make_hub(const UnitPlan& plan, const std::vector<const LivoxModel*>& models);

/// Runs units on real sockets, in real time, until `duration` has passed or `keep_going`, which
/// is asked at least 20 times a second, says no. Returns the units as they ended.
std::vector<WiredUnit> run_live(const std::vector<UnitPlan>& plans, Nanos duration,
                                const std::function<bool()>& keep_going);

/// Writes what units with `send_to` send in `duration`, as fast as it can.
std::vector<WiredUnit> write_capture(const std::vector<UnitPlan>& plans, Nanos duration,
                                     const std::string& path,
                                     const std::function<bool()>& keep_going);

}  // namespace lidard::sim
