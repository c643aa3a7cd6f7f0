#include "daemon/assembly/merger.hpp"

namespace lidard {
namespace {

// After a stall, one sensor's socket is drained of this much before the next one's.
constexpr Nanos max_backlog = 2s;

FrameInfo joint_info(const Slice& slice, std::size_t sources) {
  FrameInfo joint{.time_source = LIDARD_TIME_HOST,
                  .time_sync = LIDARD_SYNC_LOCKED,
                  .missing_sensors = UINT64_MAX >> (64 - sources)};
  for (const Slice::Piece& piece : slice.pieces) {
    const FrameInfo& info = piece.batch->info;
    joint.received = std::max(joint.received, info.received);
    joint.lost_datagrams += std::min(info.lost_datagrams, UINT32_MAX - joint.lost_datagrams);
    joint.missing_sensors &= ~(1ULL << piece.source);
    if (joint.time_sync != LIDARD_SYNC_DISAGREES && info.time_sync != LIDARD_SYNC_LOCKED) {
      joint.time_sync = info.time_sync;
    }
  }
  return joint;
}

}  // namespace

Merger::Merger(std::size_t sources, Nanos period, Counters& counters, Ready ready)
    : awaited_(sources, no_frame),
      max_pending_(max_backlog / period + 2),
      counters_(counters),
      ready_(std::move(ready)) {}

void Merger::add(std::uint32_t source, BatchPool::Handle batch) {
  const Placement& placement = batch->placement;
  if (awaited_.size() == 1) {
    Slice slice{.index = placement.index, .info = batch->info};
    slice.pieces.push_back({source, std::move(batch)});
    ready_(std::move(slice));
    return;
  }
  const Nanos utc_offset = placement.arrival.utc_offset();
  if (std::chrono::abs(utc_offset - utc_offset_.value_or(utc_offset)) >= min_host_step) {
    while (!pending_.empty()) {
      release_oldest();
    }
    released_.reset();
    ++epoch_;
  }
  utc_offset_ = utc_offset;

  auto slice = std::ranges::lower_bound(pending_, placement.index, {}, &Slice::index);
  const bool is_open = slice != pending_.end() && slice->index == placement.index;
  if (is_open ? std::ranges::count(slice->pieces, source, &Slice::Piece::source) == max_pieces_each
              : placement.index <= released_) {
    counters_.add(Count::late, batch->info.datagrams);
    return;
  }
  if (!is_open) {
    slice = pending_.insert(slice, Slice{placement.index});
  }
  slice->pieces.push_back({source, std::move(batch)});
  if (pending_.size() > max_pending_) {
    release_oldest();
  }
}

Nanos Merger::await(std::uint32_t source, std::int64_t index, Nanos now, Nanos grace) {
  awaited_[source] = index;
  if (pending_.empty()) {
    return never;
  }
  const auto [first, last] = std::ranges::minmax(awaited_);
  const bool waits_for_newcomer = first != no_frame && last == no_frame && now < newcomer_until_;
  while (!pending_.empty() && pending_.front().index < first) {
    const Nanos deadline = pending_.front().pieces.front().batch->placement.arrival.steady + grace;
    if (waits_for_newcomer && now < deadline) {
      return deadline;
    }
    release_oldest();
  }
  return never;
}

void Merger::release_oldest() {
  Slice slice = std::move(pending_.front());
  pending_.pop_front();
  slice.info = joint_info(slice, awaited_.size());
  slice.info.epoch = epoch_;
  slice.info.is_new_epoch = !released_;
  released_ = slice.index;
  ready_(std::move(slice));
}

}  // namespace lidard
