#include "daemon/pipeline/frame_format.hpp"

#include <fmt/core.h>

#include "daemon/pipeline/camera_stage.hpp"
#include "daemon/pipeline/mesh_stage.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

using Name = std::array<char, max_name_length + 1>;

// A row a sensor.
constexpr SectionKind name_section{"sensor_name", LIDARD_UINT8, sizeof(Name)};

constexpr std::array<SectionKind, 6> camera_sections{
    {{"camera_name", LIDARD_UINT8, sizeof(Name)},
     {"camera_intrinsics", LIDARD_FLOAT32, 4},
     {"camera_distortion", LIDARD_FLOAT32, 8},
     {"camera_origin", LIDARD_FLOAT32, 3},
     {"camera_rotation", LIDARD_FLOAT32, 9},
     {"camera_model", LIDARD_UINT8, sizeof(Name)}}};

// A row a datagram.
constexpr SectionKind mean_section{"datagram_reflectivity", LIDARD_FLOAT32, 1};
constexpr SectionKind mean_time_section{"datagram_time_offset_ns", LIDARD_UINT32, 1};
constexpr SectionKind mean_sensor_section{"datagram_sensor", LIDARD_UINT8, 1};

FrameLimits total_limits(const Recipe& recipe, const Sources& sources) {
  std::uint64_t datagrams = 0;
  std::uint64_t returns = 0;
  for (const Source& source : sources) {
    datagrams += window_limits(recipe, source).datagrams;
    returns += window_limits(recipe, source).returns;
  }
  const std::uint32_t limit = recipe.mesh ? max_mesh_returns : max_frame_returns;
  if (returns > limit) {
    throw std::invalid_argument(fmt::format(
        "a window of {:g} ms over {} sensor(s) can hold {} returns, and the limit{} is {}: shorten "
        "it, take fewer sensors, or name their models",
        to_seconds(recipe.window) * 1e3, sources.size(), returns, recipe.mesh ? " with a mesh" : "",
        limit));
  }
  return {static_cast<std::uint32_t>(datagrams), static_cast<std::uint32_t>(returns)};
}

/// Gives the section a row for each item.
template <class Items, class Row>
void write_rows(lidard_section& section, std::span<std::byte> frame, const Items& items,
                const Row& row_of) {
  set_rows(section, static_cast<std::uint32_t>(items.size()));
  std::byte* out = frame.subspan(section.offset, section.bytes).data();
  for (const auto& item : items) {
    const auto row = std::invoke(row_of, item);
    std::memcpy(out, &row, sizeof(row));
    out += sizeof(row);
  }
}

Name padded(const std::string& text) {
  Name name{};
  text.copy(name.data(), max_name_length);
  return name;
}

void describe_camera(const Camera& camera, Outline& outline, std::span<std::byte> frame) {
  const auto write = [&](std::size_t index, const auto& row) {
    write_rows(outline.find(camera_sections.at(index)), frame, std::span(&row, 1), std::identity());
  };
  const Lens& lens = camera.lens;
  std::array<float, 4> intrinsics{};
  std::array<float, 8> distortion{};
  std::ranges::copy(std::array{lens.fx, lens.fy, lens.cx, lens.cy}, intrinsics.begin());
  std::ranges::copy(lens.distortion, distortion.begin());
  write(0, padded(camera.name));
  write(1, intrinsics);
  write(2, distortion);
  write(3, to_floats(Mount(camera.pose).origin()));
  write(4, camera.rotation());
  write(5, padded(lens.is_fisheye() ? "fisheye" : "pinhole"));
}

}  // namespace

FrameFormat::FrameFormat(const Recipe& recipe, const Sources& sources)
    : recipe_(recipe),
      limits_(total_limits(recipe, sources)),
      per_point_(point_sections.begin(), point_sections.end()) {
  if (sources.size() > 1) {
    per_point_.push_back(sensor_section);
  }
  if (recipe.voxel) {
    per_point_.push_back(voxel_points_section);
  }
  if (recipe.mesh) {
    per_point_.push_back(normals_section);
  }
  if (recipe.camera) {
    per_point_.push_back(visibility_section);
  }
  if (recipe.camera && recipe.camera->takes_images) {
    per_point_.push_back(colour_section);
  }
  for (const Source& source : sources) {
    sensors_.push_back({source.name, Mount(source.pose), source.model});
  }
}

Outline FrameFormat::plan(FrameLimits room) const {
  std::vector<SectionPlan> plans;
  plans.reserve(LIDARD_MAX_SECTIONS);
  for (const SectionKind& kind : per_point_) {
    plans.push_back({kind, room.returns});
  }
  if (recipe_.mesh) {
    plans.push_back({triangles_section, MeshStage::max_triangles(room.returns)});
  }
  if (recipe_.scan) {
    plans.push_back({scan_section, recipe_.scan->bearings});
  }
  if (recipe_.camera) {
    std::ranges::copy(CameraStage::sections_for(*recipe_.camera), std::back_inserter(plans));
  }
  for (const SectionKind& kind :
       {name_section, origin_section, rotation_section, imu_position_section}) {
    plans.push_back({kind, static_cast<std::uint32_t>(sensors_.size())});
  }
  if (recipe_.datagram_reflectivity) {
    for (const SectionKind& kind : {mean_section, mean_time_section, mean_sensor_section}) {
      plans.push_back({kind, room.datagrams});
    }
  }
  for (const SectionKind& kind :
       std::span(camera_sections).first(recipe_.camera ? camera_sections.size() : 0)) {
    plans.push_back({kind, 1});
  }
  return plan_frame(plans);
}

void FrameFormat::set_points(Outline& outline, std::uint32_t points) const {
  outline.header.points = points;
  for (lidard_section& section : outline.sections().first(per_point_.size())) {
    set_rows(section, points);
  }
}

kernel::Cloud FrameFormat::cloud_in(Outline& outline) const {
  const auto at = [&](const SectionKind& kind) {
    return static_cast<std::uint32_t>(outline.find(kind).offset);
  };
  const auto& [xyzi, time, tag, line] = point_sections;
  return {at(xyzi), at(time), at(tag), at(line), sensors_.size() > 1 ? at(sensor_section) : 0};
}

std::span<const lidard_section> FrameFormat::device_sections(const Outline& outline) {
  return {outline.sections().begin(),
          std::ranges::find(outline.sections(), name_section.name, &lidard_section::name)};
}

void FrameFormat::describe(const Slice& slice, const Window::Contents& contents, Outline& outline,
                           std::span<std::byte> frame) {
  for (const Slice::Piece& piece : slice.pieces) {
    if (const Model* model = piece.batch->placement.model) {
      sensors_[piece.source].model = model;
    }
  }
  write_rows(outline.find(name_section), frame, sensors_,
             [](const Sensor& sensor) { return padded(sensor.name); });
  write_rows(outline.find(origin_section), frame, sensors_,
             [](const Sensor& sensor) { return to_floats(sensor.mount.origin()); });
  write_rows(outline.find(rotation_section), frame, sensors_,
             [](const Sensor& sensor) { return sensor.mount.matrix(); });
  write_rows(outline.find(imu_position_section), frame, sensors_, [](const Sensor& sensor) {
    return to_floats(sensor.mount.imu_position(sensor.model));
  });
  if (recipe_.camera) {
    describe_camera(*recipe_.camera, outline, frame);
  }
  if (recipe_.datagram_reflectivity) {
    using Mean = Window::DatagramMean;
    write_rows(outline.find(mean_section), frame, contents.means, &Mean::reflectivity);
    write_rows(outline.find(mean_time_section), frame, contents.means, &Mean::offset_ns);
    write_rows(outline.find(mean_sensor_section), frame, contents.means, &Mean::source);
  }
}

}  // namespace lidard
