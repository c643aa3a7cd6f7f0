#include "daemon/assembly/host_clock.hpp"

#include <algorithm>
#include <vector>

namespace lidard {
namespace {

constexpr Nanos bucket_length = 250ms;
constexpr std::size_t buckets_for_a_slope = 8;
constexpr double max_drift = 500e-6;  // Ten times a plain crystal's.
// Further above the line than this, the clock has slipped by less than makes a new epoch.
constexpr Nanos max_above_line = 20ms;
constexpr Nanos max_time_above_line = 2s;

}  // namespace

Nanos HostClock::to_host(Nanos sensor_time) const {
  return sensor_time + anchor_.offset +
         Nanos(static_cast<std::int64_t>(
             slope_ * static_cast<double>((sensor_time - anchor_.time).count())));
}

Nanos HostClock::to_sensor(Nanos host_time) const {
  const Nanos elapsed = host_time - anchor_.time - anchor_.offset;
  return anchor_.time + elapsed - from_seconds(to_seconds(elapsed) * slope_ / (1 + slope_));
}

void HostClock::observe(Nanos sent, Nanos received) {
  const Sample sample{sent, received - sent};
  const Nanos above_line = fastest_.empty() ? Nanos::min() : received - to_host(sent);
  if (above_line < max_above_line) {
    last_near_line_ = sent;
  }
  if (above_line < -max_slip || sent - last_near_line_ > max_time_above_line) {
    fastest_.clear();
    slope_ = 0;
    anchor_ = sample;
    last_near_line_ = sent;
  } else if (above_line < 0ns) {
    anchor_ = sample;
  }

  if (fastest_.empty() || sent >= bucket_end_) {
    fit();
    fastest_.push_back(sample);
    bucket_end_ = sent + bucket_length;
  } else if (sample.offset < fastest_.back().offset && sent >= bucket_end_ - bucket_length) {
    fastest_.back() = sample;
  }
}

/// Of the lower convex hull, at the middle of the samples' span: that line is nearest to them all.
double HostClock::hull_slope() const {
  const auto slope = [](const Sample& a, const Sample& b) {
    return to_seconds(b.offset - a.offset) / to_seconds(b.time - a.time);
  };
  std::vector<Sample> hull;
  hull.reserve(fastest_.size());
  for (const Sample& sample : fastest_) {
    while (hull.size() > 1 && slope(hull.end()[-2], hull.back()) >= slope(hull.back(), sample)) {
      hull.pop_back();
    }
    hull.push_back(sample);
  }
  const Nanos middle = hull.front().time + (hull.back().time - hull.front().time) / 2;
  const auto after = std::ranges::upper_bound(hull, middle, {}, &Sample::time);
  return slope(after[-1], after[0]);
}

void HostClock::fit() {
  if (fastest_.size() < buckets_for_a_slope) {
    return;
  }
  slope_ = std::clamp(hull_slope(), -max_drift, max_drift);
  anchor_ = std::ranges::min(fastest_, {}, [&](const Sample& sample) {
    return sample.time + sample.offset - to_host(sample.time);
  });
}

}  // namespace lidard
