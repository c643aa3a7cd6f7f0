#include "daemon/drivers/livox/file_clock.hpp"

#include <utility>

#include "daemon/drivers/livox/driver.hpp"

namespace lidard::livox {
namespace {

constexpr Nanos max_leap = 400ms;
constexpr Nanos delivery = 1ms;  // No datagram takes longer to fill.

}  // namespace

Nanos FileClock::time_of(const Package& package) {
  const Parsed datagram = driver().parse(package.payload, {}, Checksum::checked);
  auto found = units_.find(package.sender);
  if (!datagram) {
    return found == units_.end() ? now_.value_or(0ns) : found->second.last;
  }
  const Nanos now = now_.emplace(now_.value_or(datagram->stamp));
  const bool is_new = found == units_.end();
  UnitClock& unit = is_new ? units_[package.sender] : found->second;
  const bool has_paused = is_new || unit.last_slice + 1 < slice_;
  const Nanos expected = has_paused ? now : unit.last + unit.step;
  Nanos time = datagram->stamp + unit.offset;
  if (datagram->time_source == LIDARD_TIME_PPS) {
    time += std::chrono::round<std::chrono::seconds>(expected - time);
  }
  const bool is_synced =
      datagram->time_source == LIDARD_TIME_PTP || datagram->time_source == LIDARD_TIME_GPS;
  // Nothing in the file tells a pause from a step, and one sensor's leap must not move the others.
  if (abs(time - expected) > max_leap || (is_new && !is_synced)) {
    unit.offset = expected - datagram->stamp;
    unit.is_unset = unit.is_unset || has_paused;
    time = expected;
  }
  unit.step = has_paused ? 0ns : std::clamp<Nanos>(time - unit.last, 0ns, delivery);
  unit.last = time;
  unit.last_slice = slice_;
  return time;
}

void FileClock::place(std::span<Package> slice) {
  ++slice_;
  if (!now_ && !slice.empty()) {
    // The same unit's clock sets the time of each file of a series, whichever unit comes first.
    const Parsed first = driver().parse(
        std::ranges::min_element(slice, {}, &Package::sender)->payload, {}, Checksum::checked);
    now_ = first ? std::optional(first->stamp) : now_;
  }
  for (Package& package : slice) {
    package.arrival = time_of(package) + delivery;
  }
  // The slice ends with the last datagram of the clocks that are set, if any of them has one here.
  std::pair end(false, now_.value_or(0ns));
  for (const auto& [sender, unit] : units_) {
    end = unit.last_slice == slice_ ? std::max(end, {!unit.is_unset, unit.last}) : end;
  }
  for (Package& package : slice) {
    if (const auto unit = units_.find(package.sender);
        unit != units_.end() && unit->second.is_unset) {
      package.arrival += end.second - unit->second.last;
    }
  }
  for (auto& [sender, unit] : units_) {
    if (std::exchange(unit.is_unset, false)) {
      unit.offset += end.second - std::exchange(unit.last, end.second);
    }
  }
  now_ = units_.empty() ? now_ : end.second;
  std::ranges::stable_sort(slice, {}, &Package::arrival);
}

}  // namespace lidard::livox
