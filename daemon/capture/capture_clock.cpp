#include "daemon/capture/capture_clock.hpp"

#include <fmt/format.h>

#include "daemon/sensor/driver.hpp"

namespace lidard {
namespace {

constexpr Nanos max_silence = 5s;
// A capture of several interfaces may hold each one's packets in blocks.
constexpr Nanos max_time_back = 400ms;
constexpr Nanos max_stamp_back = 50ms;
constexpr Nanos max_stamp_step = 100ms;  // Some sensors stamp only their scans.
constexpr Nanos stretch_length = 250ms;
constexpr Nanos evidence_time = 400ms;  // After a stall, the backlog has been delivered by then.
constexpr std::size_t max_tracks = 4 * max_sensors;

std::optional<Datagram> points_in(const CaptureFiles::Record& record) {
  const Parsed parsed = parse_datagram(record.packet.payload, {}, Checksum::ignored);
  return parsed && !parsed->is_imu ? std::optional(*parsed) : std::nullopt;
}

}  // namespace

Nanos CaptureClock::Track::stamp_of(const Datagram& datagram, Nanos now) {
  return datagram.time_source == LIDARD_TIME_PPS ? pps.unwrap(datagram.stamp % 1s, now)
                                                 : datagram.stamp;
}

void CaptureClock::Track::observe(Nanos new_stamp, Nanos now) {
  const Nanos step = new_stamp - stamp;
  const bool has_stepped = step < -max_stamp_back || step > now - steady + max_stamp_step;
  if (has_stepped || new_stamp - stretch_start > stretch_length) {
    earlier_least_delay = has_stepped ? never : least_delay;
    least_delay = never;
    stretch_start = new_stamp;
  }
  run_start = has_stepped || step > min_host_step ? new_stamp : run_start;
  stamp = new_stamp;
  steady = now;
  least_delay = std::min(least_delay, steady - stamp);
}

/// By how much the host's clock stepped just before the present record; 0 if it did not. The
/// witness is the first sensor whose stamps go on, and the step is the change of its least delay.
Nanos CaptureClock::step_at(CaptureFiles& files) const {
  const Nanos start = files.peek()->time;
  std::optional<Sender> witness;
  Track track;
  Nanos pause{};
  Nanos change = never;
  const CaptureFiles::Record* record = nullptr;
  for (std::size_t ahead = 0;
       (record = files.peek(ahead)) && (record->list || abs(record->time - start) < evidence_time);
       ++ahead) {
    const Sender sender = sender_of(record->packet);
    const std::optional<Datagram> datagram = points_in(*record);
    if (!datagram || (witness ? witness != sender : !tracks_.contains(sender))) {
      continue;
    }
    track = witness ? track : tracks_.at(sender);
    const Nanos steady = record->time - offset_;
    const Nanos stamp = track.stamp_of(*datagram, steady);
    const Nanos step = stamp - std::exchange(track.stamp, stamp);
    const Nanos elapsed = steady - std::exchange(track.steady, steady);
    if (!witness) {
      if (step < -max_stamp_back || step > max_silence) {
        continue;
      }
      witness = sender;
      pause = elapsed;
    } else if (abs(step) > max_stamp_step || elapsed <= -min_host_step) {
      break;  // Something else has happened.
    }
    change = std::min(change, steady - stamp - track.usual_delay());
    if (pause >= 0ns && change < min_host_step) {
      return 0ns;
    }
  }
  // A change that the pause cannot account for is a step of the sensor's clock.
  return witness && (pause < 0ns ? change <= -min_host_step : change / 2 <= pause) ? change : 0ns;
}

/// Whether a sensor's own times run back to where its data had a gap, as when short pieces are
/// joined out of order. Pieces that overlap are no break, so that their copies are recognised.
bool CaptureClock::lands_in_gap(const CaptureFiles::Record& record, Nanos steady) const {
  const auto found = tracks_.find(sender_of(record.packet));
  const std::optional<Datagram> datagram = points_in(record);
  return found != tracks_.end() && datagram && steady <= found->second.steady - min_host_step &&
         Track(found->second).stamp_of(*datagram, steady) < found->second.run_start;
}

void CaptureClock::note_jump(Nanos size) {
  if (jumps_++ == 0) {
    first_jump_ = size;
    first_jump_at_ = latest_;
  }
}

CaptureClock::Moment CaptureClock::place(CaptureFiles& files) {
  const Nanos time = files.peek()->time;
  const Nanos gap = time - last_time_.value_or(time);
  offset_ = std::exchange(last_time_, time) ? offset_ : time;
  const Nanos step = abs(gap) >= min_host_step && !is_restarting_ ? step_at(files) : 0ns;
  const Nanos lead = time - offset_ - step - latest_;
  const bool is_break = std::exchange(is_restarting_, false) || lead > max_silence ||
                        lead < -max_time_back ||
                        (lead <= -min_host_step && lands_in_gap(*files.peek(), latest_ + lead));
  if (is_break || step != 0ns) {
    note_jump(is_break ? gap : step);
    offset_ = is_break ? time - latest_ - 1ms : offset_ + step;
  }
  if (is_break || tracks_.size() > max_tracks) {
    tracks_.clear();
  }
  const Nanos steady = time - offset_;
  disorder_ = std::max(disorder_, latest_ - steady);
  latest_ = std::max(latest_, steady);

  const CaptureFiles::Record& record = *files.peek();
  if (const std::optional<Datagram> datagram = points_in(record)) {
    Track& track = tracks_[sender_of(record.packet)];
    track.observe(track.stamp_of(*datagram, steady), steady);
    sent_ = std::max(sent_, track.stamp + track.usual_delay());
  }
  return {{steady, time}, sent_ - disorder_, is_break};
}

std::string CaptureClock::describe_jumps() const {
  return jumps_ == 0
             ? ""
             : fmt::format("jump by {:+.3f} s after {:.3f} s{}", to_seconds(first_jump_),
                           to_seconds(first_jump_at_),
                           jumps_ > 1 ? fmt::format(", and {} more times", jumps_ - 1) : "");
}

}  // namespace lidard
