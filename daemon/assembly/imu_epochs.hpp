#pragma once

#include <optional>

#include "daemon/assembly/vitals.hpp"

namespace lidard {

/// With few samples to go by, one that is further behind than this is on another clock.
inline constexpr Nanos max_imu_reordering = 50ms;

/// Numbers a sensor's epochs. Points decide when one begins. IMU samples that come while there are
/// no points yet get the number of the epoch to come, within which their stamps only rise.
class ImuEpochs {
 public:
  explicit ImuEpochs(Vitals& vitals) : vitals_(vitals) {}

  struct Epoch {
    std::uint32_t number;
    Nanos reached;  ///< The newest stamp of its IMU samples so far.
  };

  /// The epoch that begins with these points.
  Epoch begin(const Datagram& points) {
    if (ahead_ &&
        (ahead_->lead() - Mark(points).lead() > max_imu_reordering || has_host_stepped(points))) {
      skip_epoch();
    }
    const Nanos reached = ahead_ ? ahead_->stamp : Nanos::min();
    ahead_.reset();
    return {vitals_.epochs++, reached};
  }

  /// What follows is on an unrelated clock.
  void end_clock() { is_unbroken_ = false; }

  /// For a sample that comes before the points. Nothing for a copy or a straggler, which it counts.
  std::optional<std::uint32_t> place(const Datagram& sample) {
    const bool is_behind = ahead_ && sample.stamp <= ahead_->stamp;
    if (is_behind && is_unbroken_ && ahead_->stamp - sample.stamp < max_imu_reordering) {
      sample.stamp == ahead_->stamp ? vitals_.add(Count::duplicate) : vitals_.add_late_imu_sample();
      return std::nullopt;
    }
    if (is_behind || has_host_stepped(sample)) {
      skip_epoch();
    }
    ahead_.emplace(sample);
    is_unbroken_ = true;
    return vitals_.epochs;
  }

 private:
  struct Mark {
    explicit Mark(const Datagram& datagram) : stamp(datagram.stamp), arrival(datagram.arrival) {}

    Nanos lead() const { return stamp - arrival.steady; }

    Nanos stamp;
    Arrival arrival;
  };

  bool has_host_stepped(const Datagram& datagram) const {
    return ahead_ && std::chrono::abs(datagram.arrival.utc_offset() -
                                      ahead_->arrival.utc_offset()) >= min_host_step;
  }

  void skip_epoch() {
    ++vitals_.epochs;
    ahead_.reset();
  }

  Vitals& vitals_;
  std::optional<Mark> ahead_;  ///< The newest sample in the epoch to come.
  bool is_unbroken_ = false;
};

}  // namespace lidard
