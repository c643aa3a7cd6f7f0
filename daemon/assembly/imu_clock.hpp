#pragma once

#include <optional>

#include "daemon/assembly/host_clock.hpp"
#include "daemon/assembly/vitals.hpp"

namespace lidard {

/// Puts the IMU samples of one epoch on the clock of its points.
///
/// The two normally share that clock. But the IMU's stamps alone can fall back or leap, and when
/// the whole clock steps, a sample may show it before the points do. The arrivals then give the
/// skew between the two clocks, which is added to each stamp until they agree again.
class ImuClock {
 public:
  explicit ImuClock(Vitals& vitals) : vitals_(vitals) {}

  /// `reached` is the newest stamp that has been given out in the new epoch already.
  void begin_epoch(Nanos reached);

  /// The sample's stamp on the points' clock, which is later than all before it. Nothing for a copy
  /// or a straggler, which it counts. `points_delay` is how late the newest points have come.
  std::optional<Nanos> place(const Datagram& sample, const HostClock& clock, Nanos points_delay);

 private:
  struct Seen {
    Nanos placed, stamp;
    std::size_t fingerprint;
  };

  bool fills_a_gap(Nanos stamp) const;
  void set_skew(Nanos skew);

  Vitals& vitals_;
  boost::circular_buffer<Seen> history_{128};
  Nanos reached_ = Nanos::min();
  Nanos skew_{};
  Nanos usual_age_{};  ///< The least time from a stamp to its arrival, while there was no skew.
  std::optional<Nanos> lagging_since_;
};

}  // namespace lidard
