#include "shm_protocol/frame_layout.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "shm_protocol/layout.hpp"

namespace lidard {
namespace {

/// Saturates, so that a huge shape cannot pass for a small one.
std::uint64_t bytes_by_shape(const lidard_section& section) {
  std::uint64_t bytes = element_bytes(section.type);
  for (const std::uint32_t extent : std::span(section.shape, section.rank)) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      return UINT64_MAX;
    }
  }
  return bytes;
}

/// Readers index these sections by the header's point count.
bool matches_point_count(const lidard_section& section, std::uint32_t points) {
  const auto matches = [&](const SectionKind& kind) {
    return kind.name != section.name ||
           (section.type == kind.type &&
            section.bytes == element_bytes(kind.type) * kind.columns * points);
  };
  return std::ranges::all_of(point_sections, matches) && matches(sensor_section) &&
         matches(voxel_points_section) && matches(normals_section) && matches(visibility_section) &&
         matches(colour_section);
}

}  // namespace

std::size_t Outline::frame_size() const {
  return round_up(sections().empty() ? size() : sections().back().offset + sections().back().bytes,
                  LIDARD_SECTION_ALIGNMENT);
}

lidard_section& Outline::find(const SectionKind& kind) {
  for (lidard_section& section : sections()) {
    if (kind.name == section.name) {
      return section;
    }
  }
  throw std::out_of_range("the frame has no section " + std::string(kind.name));
}

void Outline::remove(const SectionKind& kind) {
  lidard_section* const place = &find(kind);
  std::copy(place + 1, table.data() + header.section_count--, place);
}

Outline plan_frame(std::span<const SectionPlan> plans) {
  Outline outline;
  outline.header.section_count = static_cast<std::uint32_t>(plans.size());
  std::size_t offset = outline.size() + LIDARD_SECTION_ALIGNMENT;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const auto& [kind, rows] = plans[i];
    lidard_section& section = outline.table.at(i);
    section = {};
    kind.name.copy(section.name, sizeof(section.name) - 1);
    section.type = kind.type;
    section.rank = kind.columns == 1 ? 1 : 2;
    section.shape[1] = section.rank == 1 ? 0 : kind.columns;
    if (kind.layers != 0) {
      section.rank = 3;
      section.shape[1] = kind.columns;
      section.shape[2] = kind.layers;
    }
    section.offset = offset;
    set_rows(section, rows);
    offset += round_up(section.bytes, LIDARD_SECTION_ALIGNMENT);
  }
  return outline;
}

Outline plan_frame(std::span<const SectionKind> kinds, std::uint32_t rows) {
  std::vector<SectionPlan> plans;
  for (const SectionKind& kind : kinds) {
    plans.push_back({kind, rows});
  }
  return plan_frame(plans);
}

void set_rows(lidard_section& section, std::uint32_t rows) {
  section.shape[0] = rows;
  section.bytes = bytes_by_shape(section);
}

bool is_sound(const Outline& outline, std::size_t slot_bytes) {
  if (outline.header.section_count > LIDARD_MAX_SECTIONS || outline.size() > slot_bytes) {
    return false;
  }
  std::size_t end = outline.size();
  for (const lidard_section& section : outline.sections()) {
    const bool inside = section.offset >= end && section.offset <= slot_bytes &&
                        section.bytes <= slot_bytes - section.offset &&
                        section.offset % LIDARD_SECTION_ALIGNMENT == 0;
    if (!inside || section.rank > LIDARD_MAX_RANK || std::span(section.name).back() != '\0' ||
        (element_bytes(section.type) != 0 && section.bytes != bytes_by_shape(section)) ||
        !matches_point_count(section, outline.header.points)) {
      return false;
    }
    end = section.offset + section.bytes;
  }
  return true;
}

}  // namespace lidard
