#pragma once

#include <deque>

#include "daemon/assembly/assembler.hpp"

namespace lidard {

/// One period's closed batches, of all of a stream's sensors.
struct Slice {
  struct Piece {
    std::uint32_t source;  ///< The sensor's place in the stream.
    BatchPool::Handle batch;
  };

  std::int64_t index = 0;
  std::vector<Piece> pieces;
  FrameInfo info;  ///< Right in all that depends neither on a window nor on points.

  /// What the batches hold.
  FrameLimits size() const {
    FrameLimits all{};
    for (const Piece& piece : pieces) {
      all = {all.datagrams + piece.batch->info.datagrams, all.returns + piece.batch->returns()};
    }
    return all;
  }
};

/// Joins the batches of a stream's sensors into slices. It has no clock: a slice waits for the
/// sensors that still await its period, and their assemblers' deadlines bound that.
class Merger {
 public:
  using Ready = std::function<void(Slice)>;

  /// A sensor whose clock steps gives a batch from before the step and one from after.
  static constexpr int max_pieces_each = 4;

  Merger(std::size_t sources, Nanos period, Counters& counters, Ready ready);

  void add(std::uint32_t source, BatchPool::Handle batch);

  /// Until then, a sensor that is silent may be about to start. So each slice waits the grace time
  /// for it, or its first datagrams would come too late.
  void expect_newcomer(Nanos until) { newcomer_until_ = std::max(newcomer_until_, until); }

  /// No batch before `index` will come from that source. Returns when to call again, or `never`.
  Nanos await(std::uint32_t source, std::int64_t index, Nanos now, Nanos grace);

 private:
  void release_oldest();

  std::vector<std::int64_t> awaited_;
  std::size_t max_pending_;
  Counters& counters_;
  Ready ready_;
  std::deque<Slice> pending_;  ///< By index.
  Nanos newcomer_until_ = Nanos::min();
  std::optional<Nanos> utc_offset_;
  std::optional<std::int64_t> released_;  ///< The last index, in this epoch.
  std::uint32_t epoch_ = 0;
};

}  // namespace lidard
