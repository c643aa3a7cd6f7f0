#pragma once

#include <numeric>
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
  lidard_frame_header header{};  ///< Right in all that depends neither on a window nor on points.

  std::uint32_t datagrams() const {
    return std::transform_reduce(pieces.begin(), pieces.end(), 0U, std::plus(),
                                 [](const Piece& piece) { return piece.batch->header.datagrams; });
  }
};

/// Joins the batches of a stream's sensors into slices. It has no clock: a slice waits for the
/// sensors that still await its period, and their assemblers' deadlines bound that.
class Merger {
 public:
  using Ready = std::function<void(Slice)>;

  /// A sensor whose clock steps gives a batch from before the step and one from after.
  static constexpr int max_pieces_each = 4;

  /// While some sensors send and others are silent, `hold` keeps each slice open for that much
  /// later data, in case they are about to start.
  Merger(std::size_t sources, Nanos period, Nanos hold, Counters& counters, Ready ready);

  void add(std::uint32_t source, BatchPool::Handle batch);
  void await(std::uint32_t source, std::int64_t index);

 private:
  void flush();
  void release_oldest();

  std::vector<std::int64_t> awaited_;
  std::int64_t hold_;  ///< In periods.
  std::size_t max_pending_;
  Counters& counters_;
  Ready ready_;
  std::deque<Slice> pending_;  ///< By index.
  std::optional<Nanos> utc_offset_;
  std::optional<std::int64_t> released_;  ///< The last index, in this epoch.
  std::uint32_t epoch_ = 0;
};

}  // namespace lidard
