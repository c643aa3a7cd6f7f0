#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shm_protocol/clock.hpp"
#include "shm_protocol/frame_layout.hpp"
#include "shm_protocol/layout.hpp"
#include "shm_protocol/ring_steps.hpp"
#include "shm_protocol/segment.hpp"

namespace lidard {

/// Throws unless the segment is a ring that this library can read.
RingShape checked_shape(const Segment& segment, const std::string& name);

/// Reads one segment, which is one generation of a stream.
class RingReader {
 public:
  /// Nothing unless a live writer has the segment. Throws if that one cannot be read.
  static std::optional<RingReader> open(const std::string& instance, const std::string& stream,
                                        std::optional<uid_t> trusted);

  const std::string& stream() const { return stream_; }
  const RingShape& shape() const { return shape_; }
  bool writer_is_present() const;

  /// Read this before `published`, and pass it to `sleep`.
  std::uint32_t wake_count() const { return steps_.wake_count(); }
  std::uint64_t published() const { return steps_.published(); }
  /// False if a signal handler ran.
  bool sleep(std::uint32_t wake_count, Nanos timeout) const;

  /// Copies a frame's outline and returns its slot, or null if the frame has been overwritten.
  /// Throws if the outline is whole and yet unsound.
  const std::byte* begin(std::uint64_t sequence, Outline& outline) const;

  /// Whether all that was read since `begin` belongs to that frame.
  bool is_intact(std::uint64_t sequence) const { return steps_.is_intact(sequence); }

 private:
  RingReader(std::string stream, Segment segment, const RingShape& shape);

  std::string stream_;
  Segment segment_;
  const RingHeader* header_;
  RingSteps<const RingHeader, const SlotLock> steps_;
  RingShape shape_;  ///< A checked copy, which no later write can change.
};

/// The instance's live streams, in the daemon's order.
std::vector<RingReader> open_all_rings(const std::string& instance, std::optional<uid_t> trusted);

}  // namespace lidard
