#include "daemon/pipeline/direct_collation.hpp"

namespace lidard {

void DirectCollation::extend(Collator& collator, const Batch::Front& front, FrameLimits room,
                             Workspace& space, std::span<std::byte> frame) {
  if (slots_done_ == 0) {
    outline_ = format_.plan(room);
  }
  Buffer& out = space.shared(frame);
  const auto slots = static_cast<std::uint32_t>(front.slots.size());
  const auto tally_at = static_cast<std::uint32_t>(outline_.size());
  const std::uint32_t most = tally_.end_output + returns_in(front.slots.subspan(slots_done_));
  collator.run(space.device(), space.shared(front.memory), front.generation,
               {out, format_.cloud_in(outline_), front.slots.front().time_ns},
               {slots_done_, slots, tally_.end_output, tally_at});
  download(space.device(), out, most);
  kernel::Tally tally{};
  std::memcpy(&tally, &frame[tally_at], sizeof(tally));
  tally_ = {checked_count(tally.end_output, most), tally_.dropped + tally.dropped};
  slots_done_ = slots;
}

/// One wait brings both the points and their count. Sections that lie close take one transfer.
void DirectCollation::download(Device& device, Buffer& frame, std::uint32_t most_points) const {
  std::size_t from = outline_.size();
  std::size_t end = from;
  for (lidard_section section : outline_.sections().first(point_sections.size())) {
    if (section.offset > end + page_bytes) {
      device.download(frame, from, end - from);
      from = section.offset;
    }
    set_rows(section, most_points);
    end = section.offset + section.bytes;
  }
  device.download(frame, from, end - from);
  device.wait();
}

}  // namespace lidard
