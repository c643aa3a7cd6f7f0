#pragma once

#include <boost/circular_buffer.hpp>
#include <functional>

#include "daemon/health/fault_summary.hpp"
#include "daemon/health/frame_watch.hpp"
#include "daemon/health/health.hpp"

namespace lidard {

inline constexpr Nanos monitor_interval = 250ms;

/// Turns a sensor's vitals into a state and problems, and logs their changes.
class SensorMonitor {
 public:
  /// Says why no unit is found for the sensor, and what to do.
  using Absence = std::function<std::string()>;

  /// Call once each `monitor_interval`. Fills in what follows from `health`'s subject, link and
  /// pose.
  void look(Vitals& vitals, SensorHealth& health, Nanos now, const Absence& absence);

 private:
  struct Snapshot {
    Nanos time;
    Counts counts;
  };

  static std::uint64_t growth(const Snapshot& from, const Snapshot& to, Count count);
  Rates rates() const;
  void judge_flow(SensorHealth& health, Nanos now);
  std::optional<Problem> explain_silence(const SensorHealth& health, Nanos now,
                                         const Absence& absence) const;
  std::optional<Problem> explain_no_frames(const SensorHealth& health, Nanos lasted) const;
  Nanos time_in(std::initializer_list<SensorState> states, Nanos now) const;
  void judge_imu(const Vitals& vitals, SensorHealth& health);
  void judge_conditions(Vitals& vitals, SensorHealth& health, Nanos now);
  void judge_clock(const Vitals& vitals, SensorHealth& health, Nanos now);

  boost::circular_buffer<Snapshot> history_{9};
  Snapshot previous_{};
  Nanos last_frame_ = -24h;
  std::map<SensorState, Nanos> last_in_state_;
  std::optional<Nanos> first_look_;
  bool was_skewed_ = false;
  Nanos streaming_logged_ = -24h;
  std::uint64_t rival_signs_ = 0;
  Nanos rival_seen_ = -24h;
  bool was_streaming_ = false;
  bool is_blind_ = false;
  std::array<std::optional<Nanos>, 32> condition_seen_{};
  std::string logged_clock_;
  Counts steps_logged_{};
  Nanos steps_quiet_until_ = Nanos::min();
  FrameWatch frames_{Count::lost};
  ProblemLog problem_log_;
  FaultSummary fault_summary_;
};

}  // namespace lidard
