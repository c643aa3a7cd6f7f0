#pragma once

#include <span>
#include <string>

#include "shm_protocol/clock.hpp"
#include "shm_protocol/frame_layout.hpp"
#include "shm_protocol/layout.hpp"
#include "shm_protocol/ring_steps.hpp"
#include "shm_protocol/segment.hpp"

namespace lidard {

struct RingSpec {
  std::string instance;
  std::string stream;
  lidard_stream_kind kind = LIDARD_STREAM_POINTS;
  std::uint32_t order = 0;
  Nanos period{};
  std::uint32_t slot_count = 0;  ///< At least 2: one is always being written.
  std::size_t frame_bytes = 0;

  bool operator==(const RingSpec&) const = default;

  std::size_t segment_bytes() const;
};

/// The one writer of a stream. The caller holds the instance's lock.
class RingWriter {
 public:
  enum class Start { revealed, hidden };

  explicit RingWriter(const RingSpec& spec, Start start = Start::revealed);
  RingWriter(const RingWriter&) = delete;
  RingWriter& operator=(const RingWriter&) = delete;
  ~RingWriter();

  /// Gives a hidden ring the name of its stream, which an older ring then loses.
  void reveal() { segment_.publish_as(name_); }

  /// The slot of the next frame; the same one until `publish`.
  std::span<std::byte> begin();

  /// Completes the begun frame with this outline, numbered, and wakes the readers.
  void publish(Outline& outline);

  /// False once someone has deleted or replaced the file.
  bool has_its_name() const { return segment_.has_its_name(); }
  bool has_readers() const { return segment_.has_readers(); }

  Descriptor duplicate() const { return segment_.duplicate(); }

  std::uint32_t slot_count() const { return header_->shape.slot_count; }
  std::span<std::byte> slot(std::uint64_t sequence) const;

 private:
  std::string name_;
  std::uint64_t generation_;
  Segment segment_;
  RingHeader* header_;
  RingSteps<RingHeader, SlotLock> steps_;
  std::uint64_t sequence_ = 0;
};

}  // namespace lidard
