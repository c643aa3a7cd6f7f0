#pragma once

#include <map>

#include "daemon/assembly/pps_counter.hpp"
#include "daemon/capture/capture_files.hpp"

namespace lidard {

/// Gives a capture the steady clock that its host had, and did not write down.
///
/// A capture's times are UTC, which may step either way. The sensors' stamps tell a step from a
/// pause: across a step they go on as if nothing had happened. Where they do not, and the times
/// leap back or far ahead, two captures were joined. That is a break.
class CaptureClock {
 public:
  struct Moment {
    Arrival arrival;  ///< Its steady time starts at 0.
    /// All that the sensors sent before this steady time has been given. Deadlines must run on it,
    /// or a stall of the capturing host would make the data behind it late.
    Nanos settled;
    bool follows_break;
  };

  /// Of the present record of `files`, which is a packet. It may look at those that follow.
  Moment place(CaptureFiles& files);

  /// Makes the next packet follow a break.
  void restart() { is_restarting_ = true; }

  /// Says where the times jumped; empty if they did not.
  std::string describe_jumps() const;

 private:
  /// What a sensor's stamps say of the steady clock.
  struct Track {
    PpsCounter pps;
    Nanos stamp{}, steady{};  ///< Of its last datagram.
    /// Of steady time minus stamp, in this stretch of stamps and in the one before it.
    Nanos least_delay = never, earlier_least_delay = never;
    Nanos stretch_start{};
    Nanos run_start{};  ///< The first stamp after the last gap.

    Nanos usual_delay() const { return std::min(least_delay, earlier_least_delay); }
    Nanos stamp_of(const Datagram& datagram, Nanos now);
    void observe(Nanos new_stamp, Nanos now);
  };

  Nanos step_at(CaptureFiles& files) const;
  bool lands_in_gap(const CaptureFiles::Record& record, Nanos steady) const;
  void note_jump(Nanos size);

  std::map<Sender, Track> tracks_;
  std::optional<Nanos> last_time_;
  Nanos offset_{};    ///< UTC minus steady time.
  Nanos latest_{};    ///< Steady.
  Nanos disorder_{};  ///< How far steady times have run back.
  Nanos sent_{};      ///< When the newest datagram would have come with no stall.
  bool is_restarting_ = false;
  std::uint64_t jumps_ = 0;
  Nanos first_jump_{}, first_jump_at_{};
};

}  // namespace lidard
