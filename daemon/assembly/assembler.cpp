#include "daemon/assembly/assembler.hpp"

namespace lidard {

Tick Assembler::OpenFrame::tick(std::size_t place) const {
  const Batch::Entry& entry = batch->entries()[place];
  return {base() + Nanos(entry.time_ns), Nanos(entry.duration_ns), entry.counter};
}

Assembler::Assembler(AssemblyRules rules, BatchPool& pool, Counters& counters, Closed closed)
    : rules_(rules), pool_(pool), counters_(counters), closed_(std::move(closed)) {
  open_.reserve(rules_.max_open_frames());
}

void Assembler::push(const Datagram& datagram, Nanos shift) {
  const Tick tick{datagram.stamp, datagram.duration, datagram.counter};
  if (!newest_ || datagram.stamp > newest_->stamp) {
    if (newest_) {
      cadence_.observe(*newest_, tick);
    }
    newest_ = tick;
  }
  const Nanos stamp = belongs_to_next(datagram.stamp) ? closed_until_ : datagram.stamp;
  OpenFrame* frame = stamp >= closed_until_ ? frame_at(stamp, shift) : nullptr;
  if (frame == nullptr) {
    counters_.add(Count::late);
    return;
  }
  add(*frame, datagram);
  close_complete_frames();
}

/// The last frame closed because this stamp was sure to fall past the boundary, and it fell just
/// short. A few microseconds early in the next frame is better than lost.
bool Assembler::belongs_to_next(Nanos stamp) const {
  return stamp < closed_until_ && last_closed_ && stamp >= closed_until_ - max_early &&
         stamp > last_closed_->stamp &&
         last_closed_->stamp + last_closed_->duration >= closed_until_ &&
         cadence_.missing_by_stamps(*last_closed_, stamp) == 0;
}

Assembler::OpenFrame* Assembler::frame_at(Nanos stamp, Nanos shift) {
  auto next = std::ranges::upper_bound(open_, stamp, {}, &OpenFrame::end);
  if (next != open_.end() && next->start <= stamp) {
    return &*next;
  }
  if (open_.size() >= rules_.max_open_frames()) {
    if (next == open_.begin()) {
      return nullptr;
    }
    close_oldest();
    next = std::ranges::upper_bound(open_, stamp, {}, &OpenFrame::end);
  }
  const std::int64_t first_free = (next == open_.begin() ? closed_index_ : next[-1].index) + 1;
  const Nanos free_from = next == open_.begin() ? closed_until_ : next[-1].end;
  const Nanos period = rules_.period;
  const Nanos time = stamp + shift;
  const std::int64_t index = std::max(time / period - (time % period < 0ns ? 1 : 0), first_free);
  if (next != open_.end() && index >= next->index) {
    return nullptr;
  }
  const Nanos start = index == first_free && stamp - period < free_from
                          ? free_from
                          : std::clamp(index * period - shift, free_from, stamp);
  // A batch has little room to spare, so a frame makes up for only so much of a change of shift.
  const Nanos end = std::min({(index + 1) * period - shift, start + period + period / 100,
                              next == open_.end() ? never : next->start});
  return &*open_.insert(next, {index, start, end, pool_.take()});
}

void Assembler::add(OpenFrame& frame, const Datagram& datagram) {
  Batch& batch = *frame.batch;
  if (batch.settled > 0 && datagram.stamp < frame.tick(batch.settled - 1).stamp) {
    counters_.add(Count::stray);  // Those datagrams have no gap, and may be collated already.
    return;
  }
  const auto place =
      batch.insert(datagram, static_cast<std::uint32_t>((datagram.stamp - frame.base()).count()));
  if (!place) {
    counters_.add(Count::surplus);
    return;
  }
  const Nanos delay = datagram.arrival.steady - datagram.stamp;
  const Nanos deadline = frame.end + delay + rules_.grace;
  const bool is_newest = *place + 1 == batch.entries().size();
  // A straggler buys the others at most one more grace time.
  frame.deadline = is_newest ? deadline : std::min(deadline, frame.deadline + rules_.grace);
  frame.least_delay = std::min(frame.least_delay, delay);
  batch.info.received = datagram.arrival.utc;
  if (is_newest) {
    batch.info.time_source = datagram.time_source;
    batch.info.sensor_status = datagram.status;
  }
}

void Assembler::settle(OpenFrame& frame) {
  Batch& batch = *frame.batch;
  if (batch.settled == 0) {
    const Tick first = frame.tick(0);
    const bool nothing_fits_before =
        (last_closed_ && cadence_.missing(*last_closed_, first) == 0) ||
        first.stamp - cadence_.shortest_step(first.duration) < frame.start;
    if (!nothing_fits_before) {
      return;
    }
    batch.settled = 1;
  }
  while (batch.settled < batch.entries().size() &&
         cadence_.missing(frame.tick(batch.settled - 1), frame.tick(batch.settled)) == 0) {
    ++batch.settled;
  }
}

bool Assembler::is_complete(const OpenFrame& frame) const {
  if (frame.batch->settled < frame.batch->entries().size()) {
    return false;
  }
  const Tick last = frame.last();
  return last.stamp + cadence_.shortest_step(last.duration) >= frame.end ||
         (open_.size() > 1 && cadence_.missing(last, open_[1].tick(0)) == 0);
}

void Assembler::close_complete_frames() {
  while (!open_.empty()) {
    OpenFrame& frame = open_.front();
    // A whole frame may be on its way between this one and the last.
    const bool follows = !last_closed_ || frame.start == closed_until_;
    settle(frame);
    if (!follows || !is_complete(frame)) {
      return;
    }
    close_oldest();
  }
}

void Assembler::advance(Nanos now) {
  while (!open_.empty() && now >= open_.front().deadline) {
    close_oldest();
    close_complete_frames();
  }
  if (now >= next_.deadline) {
    next_ = {};
  }
}

void Assembler::end_epoch() {
  while (!open_.empty()) {
    close_oldest();
  }
  cadence_ = {};
  newest_.reset();
  last_closed_.reset();
  closed_until_ = Nanos::min();
  closed_index_ = INT64_MIN;
  next_ = {};
  lost_already_counted_ = 0;
}

std::int64_t Assembler::count_lost(const OpenFrame& frame) {
  std::int64_t lost = 0;
  if (last_closed_) {
    lost = std::max<std::int64_t>(
        0, cadence_.missing(*last_closed_, frame.tick(0)) - lost_already_counted_);
  }
  for (std::size_t i = std::max(frame.batch->settled, 1U); i < frame.batch->entries().size(); ++i) {
    lost += cadence_.missing(frame.tick(i - 1), frame.tick(i));
  }
  // A gap at the end is a loss only once data follows it; until then it is left to the next frame.
  lost_already_counted_ = 0;
  if (open_.size() > 1) {
    const Tick last = frame.last();
    const Tick next = open_[1].tick(0);
    const std::int64_t missing = cadence_.missing(last, next);
    const Nanos step = (next.stamp - last.stamp) / (missing + 1);
    lost_already_counted_ = std::min(missing, (frame.end - 1ns - last.stamp) / step);
  }
  return lost + lost_already_counted_;
}

void Assembler::close_oldest() {
  OpenFrame& frame = open_.front();
  const Tick first = frame.tick(0);
  const Tick last = frame.last();
  const bool begins_late =
      frame.start != closed_until_ && first.stamp - first.duration >= frame.start;
  const bool ends_early = open_.size() == 1 && last.stamp + last.duration * 21 / 20 < frame.end;
  const std::int64_t lost = count_lost(frame);

  FrameInfo& info = frame.batch->info;
  info.start = first.stamp;
  info.datagrams = static_cast<std::uint32_t>(frame.batch->entries().size());
  info.lost_datagrams = static_cast<std::uint32_t>(std::min<std::int64_t>(lost, UINT32_MAX));
  info.is_partial = begins_late || ends_early;
  counters_.add(Count::lost, lost);

  last_closed_ = last;
  closed_until_ = frame.end;
  closed_index_ = frame.index;
  next_ = ends_early
              ? Outlook{}
              : Outlook{last_datagram_due(last, frame.end + rules_.period, frame.least_delay),
                        frame.deadline + rules_.period};
  frame.batch->placement = {.index = frame.index, .end = frame.end};
  BatchPool::Handle batch = std::move(frame.batch);
  open_.erase(open_.begin());
  closed_(std::move(batch));
}

Nanos Assembler::last_datagram_due(Tick last, Nanos end, Nanos least_delay) const {
  const Nanos step = cadence_.step(last.duration);
  return last.stamp + (end - 1ns - last.stamp) / step * step + least_delay;
}

std::int64_t Assembler::awaited() const {
  if (!open_.empty()) {
    return open_.front().index;
  }
  return next_.deadline == never ? no_frame : closed_index_ + 1;
}

Assembler::Outlook Assembler::outlook() const {
  if (open_.empty()) {
    return next_;
  }
  const OpenFrame& frame = open_.front();
  if (frame.batch->settled < frame.batch->entries().size() || open_.size() > 1) {
    return {.deadline = frame.deadline};
  }
  return {last_datagram_due(frame.last(), frame.end, frame.least_delay), frame.deadline};
}

}  // namespace lidard
