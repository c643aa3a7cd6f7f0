#include "daemon/pipeline/frame_plan.hpp"

namespace lidard {
namespace {

// Moving this many bytes that are not needed costs a GPU less than another transfer does.
constexpr std::size_t max_gap_in_a_transfer = 65'536;

}  // namespace

FramePlan::FramePlan(FrameLimits room, std::size_t sensors) : room_(room), is_merged_(sensors > 1) {
  sections_.reserve(16);
  for (const SectionKind& kind : point_sections) {
    add_per_point(kind);
  }
  if (is_merged_) {
    add_per_point(sensor_section);
  }
}

void FramePlan::add_per_point(const SectionKind& kind) {
  sections_.insert(sections_.begin() + static_cast<std::ptrdiff_t>(per_point_end_++),
                   {kind, room_.returns});
  ++device_end_;
}

void FramePlan::add_for_device(const SectionKind& kind, std::uint32_t rows) {
  sections_.insert(sections_.begin() + static_cast<std::ptrdiff_t>(device_end_++), {kind, rows});
}

void FramePlan::add_for_host(const SectionKind& kind, std::uint32_t rows) {
  sections_.push_back({kind, rows});
}

void FramePlan::lay_out(Outline& outline) {
  outline = plan_frame(sections_);
  host_at_ = device_end_ < sections_.size() ? outline.table.at(device_end_).offset : SIZE_MAX;
}

kernel::Cloud FramePlan::cloud_in(Outline& outline) const {
  const auto& [xyzi, time, tag, line] = point_sections;
  return {offset_of(outline, xyzi), offset_of(outline, time), offset_of(outline, tag),
          offset_of(outline, line), is_merged_ ? offset_of(outline, sensor_section) : 0};
}

void FramePlan::set_points(Outline& outline, std::uint32_t points) const {
  for (lidard_section& section : outline.sections().first(per_point_end_)) {
    set_rows(section, points);
  }
}

void FramePlan::download(const Outline& outline, Device& device, Buffer& frame) const {
  std::size_t from = tally_at(outline);
  std::size_t end = from;
  for (const lidard_section& section : outline.sections()) {
    if (section.offset >= host_at_) {
      break;
    }
    if (section.offset > end + max_gap_in_a_transfer) {
      device.download(frame, from, end - from);
      from = section.offset;
    }
    end = section.offset + section.bytes;
  }
  device.download(frame, from, end - from);
  device.wait();
}

}  // namespace lidard
