#pragma once

#include <functional>
#include <variant>

#include "daemon/sim/hub.hpp"

namespace lidard::sim {

/// A unit at the far end of a faulty cable, without sockets or a clock.
class WiredUnit {
 public:
  using Deliver = std::function<void(Nanos when, const Emission&)>;

  explicit WiredUnit(const UnitPlan& plan);

  /// Call `run_until(now)` first.
  void receive(const Endpoint& from, ByteSpan bytes, Nanos now);

  /// How many a host has written into a Gen2 unit.
  std::size_t stored_values() const;

  Nanos next_due() const;
  void run_until(Nanos now, const Deliver& deliver);

  const Unit& unit() const { return std::get<Unit>(unit_); }
  const Hub& hub() const { return std::get<Hub>(unit_); }

  struct Totals {
    std::uint64_t point_datagrams = 0;  ///< Made, whatever became of them.
    std::uint64_t lost = 0;             ///< Of those.
  };
  Totals totals() const { return totals_; }

 private:
  void transmit(Emission emission, Nanos now);
  bool is_cut(Nanos now) const;
  bool happens(double share) { return std::bernoulli_distribution(share)(random_); }
  Nanos random_delay(Nanos low, Nanos high);

  std::variant<Unit, Hub> unit_;
  LinkFaults faults_;
  std::mt19937_64 random_;
  std::multimap<Nanos, Emission> in_flight_;
  Nanos last_in_order_{};
  Totals totals_;
};

}  // namespace lidard::sim
