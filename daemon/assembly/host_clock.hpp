#pragma once

#include <boost/circular_buffer.hpp>

#include "shm_protocol/clock.hpp"

namespace lidard {

/// A datagram that comes this much sooner than the line allows starts a new line.
inline constexpr Nanos max_slip = 5ms;

/// Maps one epoch's sensor time to the host's steady clock.
///
/// Delivery can only add delay, so the fastest datagrams show the true offset. This keeps the
/// fastest of each quarter second, and fits a line from below; its slope is the drift.
class HostClock {
 public:
  /// `sent` is the sensor's time when the datagram left.
  void observe(Nanos sent, Nanos received);
  void reset() { fastest_.clear(); }

  bool has_line() const { return !fastest_.empty(); }

  /// Both need a line.
  Nanos to_host(Nanos sensor_time) const;
  Nanos to_sensor(Nanos host_time) const;

  /// Host seconds gained per sensor second.
  double drift() const { return slope_; }

 private:
  struct Sample {
    Nanos time;
    Nanos offset;
  };

  void fit();
  double hull_slope() const;

  boost::circular_buffer<Sample> fastest_{128};
  Nanos bucket_end_{};
  Sample anchor_{};  ///< On the line.
  double slope_ = 0;
  Nanos last_near_line_{};
};

}  // namespace lidard
