#include "daemon/assembly/imu_clock.hpp"
#include "daemon/assembly/imu_epochs.hpp"

#include <ranges>

namespace lidard {
namespace {

// Limits of a sample's age, which is the time from its stamp to its arrival.
constexpr Nanos least_age = -10ms;
constexpr Nanos greatest_age = 500ms;
// Samples that come in bursts lag too, but the last of each burst does not.
constexpr Nanos lagging_age = 20ms;
constexpr Nanos longest_lagging = 100ms;
constexpr Nanos same_clock_within = 3ms;
constexpr Nanos least_usual_age = -1ms;  // The points' larger datagrams take longer to arrive.
constexpr Nanos usual_age_creep = 10us;  // A sample.

std::size_t hash_of(ByteSpan bytes) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

void ImuClock::begin_epoch(Nanos reached) {
  history_.clear();
  reached_ = reached;
  lagging_since_.reset();
  set_skew(0ns);
}

void ImuClock::set_skew(Nanos skew) {
  skew_ = skew;
  vitals_.imu_skew.store(skew, std::memory_order_relaxed);
}

/// A straggler's place is still free. After a step back, other samples have it.
bool ImuClock::fills_a_gap(Nanos stamp) const {
  const auto after = std::ranges::lower_bound(history_, stamp, {}, &Seen::placed);
  if (history_.size() < 4 || after == history_.begin()) {
    return reached_ - stamp < max_imu_reordering;
  }
  std::vector<Nanos> periods;
  periods.reserve(history_.size());
  for (const auto& [before, later] : std::views::pairwise(history_)) {
    periods.push_back(later.placed - before.placed);
  }
  const auto median = periods.begin() + std::ssize(periods) / 2;
  std::ranges::nth_element(periods, median);
  return std::min(after->placed - stamp, stamp - after[-1].placed) > *median * 2 / 3;
}

std::optional<Nanos> ImuClock::place(const Datagram& sample, const HostClock& clock,
                                     Nanos points_delay) {
  const Nanos now = sample.arrival.steady;
  const auto age_with = [&](Nanos skew) { return now - clock.to_host(sample.stamp + skew); };
  const Nanos age = age_with(skew_);
  const std::size_t fingerprint = hash_of(sample.samples);
  const bool is_behind = sample.stamp + skew_ <= reached_;
  bool has_stepped = is_behind || age < least_age || age - points_delay > greatest_age;
  if (has_stepped && std::ranges::any_of(history_, [&](const Seen& seen) {
        return seen.stamp == sample.stamp && seen.fingerprint == fingerprint;
      })) {
    vitals_.add(Count::duplicate);
    return std::nullopt;
  }
  if (is_behind && fills_a_gap(sample.stamp + skew_)) {
    vitals_.add_late_imu_sample();
    return std::nullopt;
  }

  const bool lags = age - points_delay > lagging_age;
  lagging_since_ = lags ? std::optional(lagging_since_.value_or(now)) : std::nullopt;
  has_stepped = has_stepped || now - lagging_since_.value_or(now) > longest_lagging;
  // Delivery can only add delay, so a younger sample gives a better skew.
  if (has_stepped || (skew_ != 0ns && age < usual_age_)) {
    set_skew(clock.to_sensor(now - usual_age_) - sample.stamp);
    lagging_since_.reset();
  } else if (skew_ == 0ns && !lags) {
    usual_age_ =
        std::clamp(std::min(age, usual_age_ + usual_age_creep), least_usual_age, lagging_age);
  }
  if (skew_ != 0ns && std::chrono::abs(age_with(0ns) - usual_age_) < same_clock_within) {
    set_skew(0ns);
  }
  reached_ = std::max(sample.stamp + skew_, reached_ + 1us);
  history_.push_back({reached_, sample.stamp, fingerprint});
  return reached_;
}

}  // namespace lidard
