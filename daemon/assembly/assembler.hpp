#pragma once

#include <functional>
#include <vector>

#include "daemon/assembly/batch.hpp"
#include "daemon/assembly/cadence.hpp"
#include "daemon/assembly/counters.hpp"

namespace lidard {

struct AssemblyRules {
  Nanos period = 100ms;
  Nanos grace = 10ms;  ///< How long after its end a frame with a gap waits.

  bool operator==(const AssemblyRules&) const = default;

  /// One more closes the oldest, which also bounds reordering when no clock runs.
  std::size_t max_open_frames() const { return static_cast<std::size_t>(grace / period) + 2; }
};

inline constexpr std::int64_t no_frame = INT64_MAX;

/// Cuts one epoch's datagrams into frames: frame k holds those whose stamp, on the stream's clock,
/// lies in [k·period, (k+1)·period). It takes each stamp once, in any order, and closes frames in
/// order.
class Assembler {
 public:
  using Closed = std::function<void(BatchPool::Handle)>;

  /// What the next frame is waiting for, on the arrivals' steady clock.
  struct Outlook {
    Nanos last_datagram_due = never;  ///< `never` if that datagram would not complete it.
    Nanos deadline = never;
  };

  Assembler(AssemblyRules rules, BatchPool& pool, Counters& counters, Closed closed);

  void set_grace(Nanos grace) { rules_.grace = grace; }

  /// `shift` is the stream's clock minus the sensor's. It may wander: a frame keeps the bounds that
  /// it had when it opened.
  void push(const Datagram& datagram, Nanos shift);

  /// Closes the frames whose grace time was over at `now`. Push all that had come by then first.
  void advance(Nanos now);

  /// Closes all frames. What follows is on an unrelated clock.
  void end_epoch();

  Outlook outlook() const;

  /// The index of the frame that will close next, or `no_frame` if the sensor has fallen silent.
  std::int64_t awaited() const;

  /// The frame that is sure to close next, or null: after a gap, an earlier one may yet open.
  Batch* next_to_close() {
    return !open_.empty() && open_.front().start == closed_until_ ? open_.front().batch.get()
                                                                  : nullptr;
  }

 private:
  /// How long before a frame's start a datagram may be; see `belongs_to_next`.
  static constexpr Nanos max_early = 1ms;

  struct OpenFrame {
    std::int64_t index;
    Nanos start;
    Nanos end;
    BatchPool::Handle batch;
    Nanos deadline = never;
    Nanos least_delay = never;  ///< Of arrival minus stamp.

    Nanos base() const { return start - max_early; }  ///< From which row times count.
    Tick tick(std::size_t place) const;
    Tick last() const { return tick(batch->entries().size() - 1); }
  };

  bool belongs_to_next(Nanos stamp) const;
  OpenFrame* frame_at(Nanos stamp, Nanos shift);
  Nanos last_datagram_due(Tick last, Nanos end, Nanos least_delay) const;
  void add(OpenFrame& frame, const Datagram& datagram);
  void settle(OpenFrame& frame);
  bool is_complete(const OpenFrame& frame) const;
  void close_complete_frames();
  void close_oldest();
  std::int64_t count_lost(const OpenFrame& frame);

  AssemblyRules rules_;
  BatchPool& pool_;
  Counters& counters_;
  Closed closed_;
  std::vector<OpenFrame> open_;
  Cadence cadence_;
  std::optional<Tick> newest_;
  std::optional<Tick> last_closed_;  ///< The last datagram of the last closed frame.
  Nanos closed_until_ = Nanos::min();
  std::int64_t closed_index_ = INT64_MIN;
  Outlook next_;  ///< Of the frame after that one, until it opens or is overdue.
  std::int64_t lost_already_counted_ = 0;  ///< Of the gap after `last_closed_`.
};

}  // namespace lidard
