// Lays out a frame's sections, and checks a layout that someone else wrote.
#pragma once

#include <lidard/frame.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace lidard {

/// A section of `rows` × `columns` elements; one column makes it a vector.
struct SectionKind {
  std::string_view name;
  lidard_type type;
  std::uint32_t columns;
  std::uint32_t layers = 0;  ///< A third axis, unless it is 0.
};

/// What every point frame has, each with a row a point.
inline constexpr std::array<SectionKind, 4> point_sections{{{"xyzi", LIDARD_FLOAT32, 4},
                                                            {"time_offset_ns", LIDARD_UINT32, 1},
                                                            {"tag", LIDARD_UINT8, 1},
                                                            {"line", LIDARD_UINT8, 1}}};

/// What some have, each with a row a point.
inline constexpr SectionKind sensor_section{"sensor", LIDARD_UINT8, 1};
inline constexpr SectionKind voxel_points_section{"voxel_points", LIDARD_UINT32, 1};
inline constexpr SectionKind normals_section{"normals", LIDARD_FLOAT32, 3};

inline constexpr SectionKind visibility_section{"visibility", LIDARD_UINT8, 1};
inline constexpr SectionKind colour_section{"colour", LIDARD_UINT8, 3};
inline constexpr SectionKind triangles_section{"triangles", LIDARD_UINT32, 3};
/// Each with a row a sensor.
inline constexpr SectionKind origin_section{"sensor_origin", LIDARD_FLOAT32, 3};
inline constexpr SectionKind rotation_section{"sensor_rotation", LIDARD_FLOAT32, 9};
inline constexpr SectionKind imu_position_section{"imu_position", LIDARD_FLOAT32, 3};

inline constexpr std::array<SectionKind, 5> imu_sections{
    {{"angular_velocity", LIDARD_FLOAT32, 3},
     {"linear_acceleration", LIDARD_FLOAT32, 3},
     imu_position_section,
     origin_section,
     rotation_section}};

inline constexpr double standard_gravity = 9.80665;  ///< In m/s².

inline constexpr std::array<SectionKind, 1> health_sections{{{"json", LIDARD_UINT8, 1}}};

constexpr std::string_view time_source_name(std::uint32_t source) {
  constexpr std::array<std::string_view, 6> names{"unsynced", "ptp", "gps", "pps", "host", "ntp"};
  return source < names.size() ? names.at(source) : "unknown";
}

constexpr std::string_view time_sync_name(std::uint32_t sync) {
  constexpr std::array<std::string_view, 3> names{"none", "locked", "disagrees"};
  return sync < names.size() ? names.at(sync) : "unknown";
}

/// Calls `visit(name, member)` for each field of the header that says something of the frame.
template <class Visit>
void for_each_header_field(const Visit& visit) {
  using Header = lidard_frame_header;
  visit("sequence", &Header::sequence);
  visit("generation", &Header::generation);
  visit("start_sensor_ns", &Header::start_sensor_ns);
  visit("start_host_ns", &Header::start_host_ns);
  visit("received_host_ns", &Header::received_host_ns);
  visit("points", &Header::points);
  visit("datagrams", &Header::datagrams);
  visit("lost_datagrams", &Header::lost_datagrams);
  visit("dropped_frames", &Header::dropped_frames);
  visit("epoch", &Header::epoch);
  visit("flags", &Header::flags);
  visit("time_source", &Header::time_source);
  visit("sensor_status", &Header::sensor_status);
  visit("time_sync", &Header::time_sync);
  visit("missing_sensors", &Header::missing_sensors);
  visit("filtered_points", &Header::filtered_points);
  visit("deskew_offset_ns", &Header::deskew_offset_ns);
  visit("image_offset_ns", &Header::image_offset_ns);
  visit("total_datagrams", &Header::total_datagrams);
}

/// 0 for a type that a later daemon added.
constexpr std::uint64_t element_bytes(std::uint32_t type) {
  if (type == LIDARD_UINT32 || type == LIDARD_FLOAT32) {
    return 4;
  }
  return type == LIDARD_UINT8 ? 1 : 0;
}

/// A frame without its data, as it lies at the start of a slot.
struct Outline {
  lidard_frame_header header{};
  std::array<lidard_section, LIDARD_MAX_SECTIONS> table;  ///< Valid up to header.section_count.

  std::span<lidard_section> sections() { return {table.data(), header.section_count}; }
  std::span<const lidard_section> sections() const { return {table.data(), header.section_count}; }

  /// Bytes of the header and the table.
  std::size_t size() const { return sizeof(header) + sections().size_bytes(); }

  /// Bytes to the end of the last section, aligned.
  std::size_t frame_size() const;

  /// Throws std::out_of_range if there is none.
  lidard_section& find(const SectionKind& kind);
  /// From the table. The others' data stays where it is.
  void remove(const SectionKind& kind);
};

struct SectionPlan {
  SectionKind kind;
  std::uint32_t rows;
};

/// Places sections one after another with room for their rows. The 64 bytes before the first are
/// free for the writer's own use.
Outline plan_frame(std::span<const SectionPlan> plans);
Outline plan_frame(std::span<const SectionKind> kinds, std::uint32_t rows);

/// Changes how many rows of a planned section are in use.
void set_rows(lidard_section& section, std::uint32_t rows);

/// Whether the sections lie in order within `slot_bytes`, and are as large as they claim.
bool is_sound(const Outline& outline, std::size_t slot_bytes);

}  // namespace lidard
