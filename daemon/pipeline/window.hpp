#pragma once

#include "daemon/assembly/merger.hpp"
#include "daemon/pipeline/recipe.hpp"

namespace lidard {

/// Says which datagrams a stream's next frame holds, and where their collated points lie. Each
/// sensor's are in a circular cloud, and stay there for as long as the window covers them.
class Window {
 public:
  /// Consecutive datagrams of a batch, which leave the window together.
  struct Part {
    const Batch* batch = nullptr;  ///< Null after the frame that it came with.
    std::uint32_t first_entry = 0;
    std::uint32_t datagrams = 0;
    std::uint32_t returns = 0;
    std::int64_t last_frame = 0;  ///< The index of the last one that has it.
    Nanos stamp{};
    Nanos last_firing{};
    Nanos start_host{};
    bool is_partial = false;
    Placement placement;
    // From `add`.
    std::uint32_t first_point = 0;
    // From the device.
    std::uint32_t points = 0;
    std::uint32_t filtered = 0;
    std::vector<std::pair<Nanos, float>> reflectivities;  ///< With each datagram's stamp.

    std::span<const Batch::Entry> entries() const {
      return batch->entries().subspan(first_entry, datagrams);
    }
  };

  /// The frame as it stands.
  struct Contents {
    struct Member {
      std::uint32_t source;
      Part* part;
      ClockMap clock;  ///< From its sensor's time to the frame's.
    };

    std::uint32_t end_offset_ns = 0;  ///< Of the last firing.
    std::vector<Member> members;
    std::vector<kernel::Run> runs;  ///< Those that have points; all but `cloud` is filled in.
    FrameLimits intake{};           ///< Of the slice. Any more of it found no room.
  };

  Window(const Recipe& recipe, const Sources& sources);

  std::uint32_t capacity(std::uint32_t source) const { return tracks_[source].capacity.returns; }

  /// Forgets what the slice's frame will not hold, and returns the most that it will.
  FrameLimits slide(const Slice& slice);

  /// One part, or two if the window's start will come to lie inside the batch.
  std::vector<Part> split(const Batch& batch) const;

  /// Finds the part a place. Fill in the rest before adding another of that source.
  Part& add(std::uint32_t source, Part part);

  /// Also describes the frame in `info`.
  Contents contents(const Slice& slice, FrameInfo& info);

 private:
  struct Track {
    FrameLimits capacity;
    std::deque<Part> parts;
    std::uint32_t points() const;
    std::uint32_t datagrams() const;
  };

  /// Calls `visit(source, parts, clock)` for each sensor's parts between steps of its clock.
  template <class Visit>
  void for_each_run(const Visit& visit);

  Recipe recipe_;
  std::vector<Track> tracks_;
  std::optional<std::int64_t> index_;
  std::int64_t unbroken_since_ = 0;
};

/// The most that a frame can hold of one sensor.
FrameLimits window_limits(const Recipe& recipe, const Source& source);

}  // namespace lidard
