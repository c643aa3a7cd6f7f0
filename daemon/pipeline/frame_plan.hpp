// The sections of a frame, and a frame that is ready to be published.
#pragma once

#include <cstring>

#include "daemon/assembly/batch.hpp"
#include "kernels/device.hpp"
#include "shm_protocol/frame_layout.hpp"

namespace lidard {

/// All but the header of `outline` is final, and the data is in the frame's memory.
struct MadeFrame {
  Outline outline;
  FrameInfo info;

  // Of the newest period alone.
  FrameLimits intake{};  ///< What is in the frame.
  std::uint32_t filtered = 0;

  StageTimes times;  ///< Of the last frame that was timed.
};

/// Collects a frame's sections, and lays them out so that those of the device lie together.
class FramePlan {
 public:
  /// It begins with the sections that every point frame has.
  FramePlan(FrameLimits room, std::size_t sensors);

  /// The most that this frame will hold.
  FrameLimits room() const { return room_; }

  void add_per_point(const SectionKind& kind);
  void add_for_device(const SectionKind& kind, std::uint32_t rows);
  void add_for_host(const SectionKind& kind, std::uint32_t rows);

  void lay_out(Outline& outline);

  // These three are for an outline that it has laid out.

  kernel::Cloud cloud_in(Outline& outline) const;

  /// Shrinks the sections that have a row for each point.
  void set_points(Outline& outline, std::uint32_t points) const;

  /// Brings the device's sections and the tally to the host, and waits for them.
  void download(const Outline& outline, Device& device, Buffer& frame) const;

 private:
  FrameLimits room_;
  bool is_merged_;
  std::vector<SectionPlan> sections_;  ///< Per point, then the device's others, then the host's.
  std::size_t per_point_end_ = 0, device_end_ = 0;
  std::size_t host_at_ = 0;  ///< In bytes.
};

/// A compaction into a frame leaves its tally in the free bytes before the first section.
inline std::uint32_t tally_at(const Outline& outline) {
  return static_cast<std::uint32_t>(outline.table[0].offset - LIDARD_SECTION_ALIGNMENT);
}

inline std::uint32_t offset_of(Outline& outline, const SectionKind& kind) {
  return static_cast<std::uint32_t>(outline.find(kind).offset);
}

/// Gives a section of the host's a row for each item.
template <class Items, class RowOf = std::identity>
void write_rows(lidard_section& section, std::span<std::byte> frame, const Items& items,
                const RowOf& row_of = {}) {
  set_rows(section, static_cast<std::uint32_t>(items.size()));
  std::byte* out = frame.subspan(section.offset, section.bytes).data();
  for (const auto& item : items) {
    out = put_packed(out, std::invoke(row_of, item));
  }
}

/// A row of a section of names.
using NameRow = std::array<char, 64>;

inline NameRow to_name_row(std::string_view text) {
  NameRow name{};
  text.copy(name.data(), name.size() - 1);
  return name;
}

}  // namespace lidard
