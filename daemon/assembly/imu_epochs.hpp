#pragma once

#include <optional>

#include "daemon/assembly/vitals.hpp"

namespace lidard {

/// Gives each IMU sample an epoch within which stamps only rise. Points decide when an epoch
/// begins. A sample that is not on their clock gets the number of the epoch to come.
class ImuEpochs {
 public:
  explicit ImuEpochs(Vitals& vitals) : vitals_(vitals) {}

  /// Returns the number of the epoch that begins with these points.
  std::uint32_t begin(const Datagram& points) {
    if (ahead_ && (ahead_->stamp - points.stamp > 500ms || has_host_stepped(points))) {
      skip_epoch();
    }
    reached_ = ahead_ ? ahead_->stamp : Nanos::min();
    ahead_.reset();
    current_ = vitals_.epochs++;
    return current_;
  }

  /// What follows is on an unrelated clock.
  void end_clock() { is_unbroken_ = false; }

  /// Nothing for a copy or a straggler, which it counts.
  std::optional<std::uint32_t> place(const Datagram& sample, bool is_on_known_clock) {
    const Nanos newest = is_on_known_clock ? reached_ : ahead_.value_or(Mark{}).stamp;
    const bool is_behind = sample.stamp <= newest;
    if (is_behind && (is_on_known_clock || (is_unbroken_ && newest - sample.stamp < 50ms))) {
      vitals_.add(sample.stamp == newest ? Count::duplicate : Count::late);
      vitals_.late_imu_samples += sample.stamp == newest ? 0 : 1;
      return std::nullopt;
    }
    if (is_on_known_clock) {
      reached_ = sample.stamp;
      return current_;
    }
    if (ahead_ && (is_behind || has_host_stepped(sample))) {
      skip_epoch();
    }
    ahead_ = {sample.stamp, sample.arrival.utc_offset()};
    is_unbroken_ = true;
    return vitals_.epochs;
  }

 private:
  struct Mark {
    Nanos stamp = Nanos::min();
    Nanos utc_offset{};
  };

  bool has_host_stepped(const Datagram& datagram) const {
    return ahead_ &&
           std::chrono::abs(datagram.arrival.utc_offset() - ahead_->utc_offset) >= min_host_step;
  }

  void skip_epoch() {
    ++vitals_.epochs;
    ahead_.reset();
  }

  Vitals& vitals_;
  std::uint32_t current_ = 0;
  Nanos reached_ = Nanos::min();  ///< The newest stamp in `current_`.
  std::optional<Mark> ahead_;     ///< The newest sample in the epoch to come.
  bool is_unbroken_ = false;
};

}  // namespace lidard
