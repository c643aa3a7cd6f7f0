#pragma once

#include "daemon/assembly/merger.hpp"
#include "daemon/pipeline/recipe.hpp"

namespace lidard {

/// Says which datagrams a stream's next frame holds, and where their collated points lie. Each
/// sensor's are in a circular cloud, and stay there for as long as the window covers them.
class Window {
 public:
  /// Consecutive slots of a batch, which leave the window together.
  struct Part {
    std::uint32_t first_slot = 0;
    std::uint32_t end_slot = 0;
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
  };

  struct DatagramMean {
    std::uint32_t offset_ns;
    float reflectivity;
    std::uint8_t source;
  };

  /// The frame as it stands.
  struct Contents {
    lidard_frame_header header;
    std::uint32_t end_offset_ns;    ///< Of the last firing.
    std::vector<kernel::Run> runs;  ///< Those that have points; all but `cloud` is filled in.
    std::vector<DatagramMean> means;
    std::uint32_t new_datagrams = 0;  ///< The slice's. Any others of it found no room.
  };

  Window(const Recipe& recipe, const Sources& sources);

  std::uint32_t capacity(std::uint32_t source) const { return tracks_[source].capacity.returns; }

  /// Forgets what the slice's frame will not hold.
  void slide(const Slice& slice);

  /// One part, or two if the window's start will come to lie inside the batch.
  std::vector<Part> split(const Batch& batch) const;

  /// Finds the part a place. Fill in the rest before adding another of that source.
  Part& add(std::uint32_t source, Part part);

  Contents contents(const Slice& slice) const;

 private:
  struct Track {
    FrameLimits capacity;
    std::deque<Part> parts;
    std::uint32_t points() const;
    std::uint32_t datagrams() const;
  };

  /// Calls `visit(source, parts, clock)` for each sensor's parts between steps of its clock.
  template <class Visit>
  void for_each_run(const Visit& visit) const;

  Recipe recipe_;
  std::vector<Track> tracks_;
  std::optional<std::int64_t> index_;
  std::int64_t unbroken_since_ = 0;
};

/// The most that a frame can hold of one sensor.
FrameLimits window_limits(const Recipe& recipe, const Source& source);

}  // namespace lidard
