#include "daemon/pipeline/gyro.hpp"

#include <Eigen/Geometry>

namespace lidard {
namespace {

// How far any instant may be from a sample. A frame does not wait for the sample after its end, so
// this is at least the IMU's period.
constexpr Nanos sample_reach = 15ms;
constexpr double max_rate = 100;  // Well past what the gyros can measure.
constexpr Nanos knot_interval{1 << kernel::knot_shift};

bool covers(const GyroSamples& samples, Nanos start, Nanos end) {
  Nanos covered_until = start;
  for (const GyroSample& sample : samples) {
    if (sample.time - sample_reach <= covered_until) {
      covered_until = std::max(covered_until, sample.time + sample_reach);
    }
  }
  return covered_until > end;
}

Eigen::Vector3d rate_at(const GyroSamples& samples, Nanos time) {
  const auto rate = [](const GyroSample& sample) { return Eigen::Vector3d(sample.rate.data()); };
  const auto after = std::ranges::upper_bound(samples, time, {}, &GyroSample::time);
  if (after == samples.begin() || after == samples.end()) {
    return rate(after == samples.begin() ? samples.front() : samples.back());
  }
  const double share = to_seconds(time - after[-1].time) / to_seconds(after->time - after[-1].time);
  return rate(after[-1]) + share * (rate(*after) - rate(after[-1]));
}

/// How the vehicle turns between two close instants, in either order.
Eigen::Quaterniond turn_between(const GyroSamples& samples, Nanos from, Nanos to) {
  const Eigen::Vector3d turn = rate_at(samples, from + (to - from) / 2) * to_seconds(to - from);
  return Eigen::Quaterniond(Eigen::AngleAxisd(turn.norm(), turn.normalized()));
}

}  // namespace

void GyroTrack::add(std::uint32_t run, const GyroSample& sample) {
  const bool is_in_order =
      samples_.empty() || samples_.back().first != run || samples_.back().second.time < sample.time;
  if (!is_in_order) {
    samples_.clear();
  }
  if (std::ranges::all_of(sample.rate, [](double rate) { return std::abs(rate) < max_rate; })) {
    samples_.push_back({run, sample});
  }
}

GyroSamples GyroTrack::for_window(const Batch& batch, Nanos window) const {
  const Nanos end = batch.placement.end;
  GyroSamples chosen;
  for (const auto& [run, sample] : samples_) {
    if (run == batch.placement.run && sample.time > end - window - 3 * sample_reach &&
        sample.time < end + 3 * sample_reach) {
      chosen.push_back({batch.placement.clock(sample.time), sample.rate});
    }
  }
  return chosen;
}

std::vector<kernel::Rotation> deskew_knots(const GyroSamples& samples, Nanos start, Nanos end) {
  if (!covers(samples, start, end)) {
    return {};
  }
  std::vector<kernel::Rotation> knots((end - start) / knot_interval + 2);
  Eigen::Quaterniond attitude = Eigen::Quaterniond::Identity();
  Nanos time = end;
  for (std::int64_t knot = std::ssize(knots) - 1; knot >= 0; --knot) {
    const Nanos next = start + knot * knot_interval;
    attitude *= turn_between(samples, std::exchange(time, next), next);
    const Eigen::Matrix3d matrix = attitude.toRotationMatrix();
    const auto axis = [&](int i) { return to_float4({matrix(0, i), matrix(1, i), matrix(2, i)}); };
    knots[knot] = {axis(0), axis(1), axis(2)};
  }
  return knots;
}

}  // namespace lidard
