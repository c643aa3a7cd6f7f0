#include "daemon/sim/wired_unit.hpp"

#include <algorithm>

namespace lidard::sim {

WiredUnit::WiredUnit(const UnitPlan& plan)
    : unit_(!plan.lidars ? decltype(unit_)(Unit(plan)) : Hub(plan)),
      faults_(plan.faults),
      random_(~plan.seed) {}

bool WiredUnit::is_cut(Nanos now) const {
  return std::ranges::any_of(faults_.outages, [&](const Event& each) { return each.covers(now); });
}

Nanos WiredUnit::random_delay(Nanos low, Nanos high) {
  return Nanos(std::uniform_int_distribution(low.count(), high.count())(random_));
}

void WiredUnit::receive(const Endpoint& from, ByteSpan bytes, Nanos now) {
  if (is_cut(now)) {
    return;
  }
  for (Emission& ack :
       std::visit([&](auto& unit) { return unit.receive(from, bytes, now); }, unit_)) {
    if (!happens(faults_.ack_loss)) {
      transmit(std::move(ack), now);
    }
  }
}

void WiredUnit::transmit(Emission emission, Nanos now) {
  const bool is_data =
      emission.kind == Emission::Kind::points || emission.kind == Emission::Kind::imu;
  const bool lost = is_cut(now) || (is_data && happens(faults_.loss));
  if (emission.kind == Emission::Kind::points) {
    ++totals_.point_datagrams;
    totals_.lost += lost ? 1 : 0;
  }
  if (lost) {
    return;
  }
  Nanos arrival = now;
  if (is_data) {
    arrival = last_in_order_ = std::max(last_in_order_, now + random_delay(0ns, faults_.jitter));
    if (happens(faults_.reorder)) {
      arrival += random_delay(1ms, 3ms);
    }
    if (happens(faults_.duplicate)) {
      in_flight_.emplace(arrival + random_delay(0ms, 1ms), emission);
    }
  }
  in_flight_.emplace(arrival, std::move(emission));
}

std::size_t WiredUnit::stored_values() const {
  const Unit* unit = std::get_if<Unit>(&unit_);
  return unit ? unit->stored_values() : 0;
}

Nanos WiredUnit::next_due() const {
  return std::min(std::visit([](const auto& unit) { return unit.next_due(); }, unit_),
                  in_flight_.empty() ? never : in_flight_.begin()->first);
}

void WiredUnit::run_until(Nanos now, const Deliver& deliver) {
  for (Nanos due = next_due(); due <= now; due = next_due()) {
    if (!in_flight_.empty() && in_flight_.begin()->first == due) {
      const auto node = in_flight_.extract(in_flight_.begin());
      deliver(due, node.mapped());
    } else if (std::optional<Emission> emission =
                   std::visit([](auto& unit) { return unit.step(); }, unit_)) {
      transmit(std::move(*emission), due);
    }
  }
}

}  // namespace lidard::sim
