#include "daemon/assembly/merger.hpp"

namespace lidard {
namespace {

// After a stall, one sensor's socket is drained of this much before the next one's.
constexpr Nanos max_backlog = 2s;

lidard_frame_header joint_header(const Slice& slice, std::size_t sources) {
  lidard_frame_header joint{.time_source = LIDARD_TIME_HOST,
                            .time_sync = LIDARD_SYNC_LOCKED,
                            .missing_sensors = UINT64_MAX >> (64 - sources)};
  for (const Slice::Piece& piece : slice.pieces) {
    const lidard_frame_header& header = piece.batch->header;
    joint.received_host_ns = std::max(joint.received_host_ns, header.received_host_ns);
    joint.lost_datagrams += std::min(header.lost_datagrams, UINT32_MAX - joint.lost_datagrams);
    joint.missing_sensors &= ~(1ULL << piece.source);
    if (joint.time_sync != LIDARD_SYNC_DISAGREES && header.time_sync != LIDARD_SYNC_LOCKED) {
      joint.time_sync = header.time_sync;
    }
  }
  return joint;
}

}  // namespace

Merger::Merger(std::size_t sources, Nanos period, Nanos hold, Counters& counters, Ready ready)
    : awaited_(sources, no_frame),
      hold_((hold + period - 1ns) / period),
      max_pending_(max_backlog / period + 2),
      counters_(counters),
      ready_(std::move(ready)) {}

void Merger::add(std::uint32_t source, BatchPool::Handle batch) {
  const Placement& placement = batch->placement;
  if (awaited_.size() == 1) {
    Slice slice{.index = placement.index, .header = batch->header};
    slice.pieces.push_back({source, std::move(batch)});
    ready_(std::move(slice));
    return;
  }
  const Nanos utc_offset = placement.arrival.utc_offset();
  if (std::chrono::abs(utc_offset - utc_offset_.value_or(utc_offset)) >= min_host_step) {
    flush();
    released_.reset();
    ++epoch_;
  }
  utc_offset_ = utc_offset;

  auto slice = std::ranges::lower_bound(pending_, placement.index, {}, &Slice::index);
  const bool is_open = slice != pending_.end() && slice->index == placement.index;
  if (is_open ? std::ranges::count(slice->pieces, source, &Slice::Piece::source) == max_pieces_each
              : placement.index <= released_) {
    counters_.add(Count::late, batch->header.datagrams);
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

void Merger::await(std::uint32_t source, std::int64_t index) {
  awaited_[source] = index;
  const auto [first, last] = std::ranges::minmax(awaited_);
  const std::int64_t hold = first != no_frame && last == no_frame ? hold_ : 0;
  while (!pending_.empty() && pending_.front().index < first &&
         pending_.front().index + hold <= pending_.back().index) {
    release_oldest();
  }
}

void Merger::flush() {
  while (!pending_.empty()) {
    release_oldest();
  }
}

void Merger::release_oldest() {
  Slice slice = std::move(pending_.front());
  pending_.pop_front();
  slice.header = joint_header(slice, awaited_.size());
  slice.header.epoch = epoch_;
  slice.header.flags = released_ ? 0 : LIDARD_FRAME_NEW_EPOCH;
  released_ = slice.index;
  ready_(std::move(slice));
}

}  // namespace lidard
