#pragma once

#include "daemon/pipeline/window.hpp"
#include "shm_protocol/frame_layout.hpp"

namespace lidard {

inline constexpr SectionKind scan_section{"scan", LIDARD_FLOAT32, 1};

/// The most returns that a frame may be able to hold.
inline constexpr std::uint32_t max_frame_returns = 12'000'000;
inline constexpr std::uint32_t max_mesh_returns = 4'000'000;
static_assert(max_frame_returns <= kernel::max_voxel_points);

/// The sections of one stream's frames. Those that the device writes come first.
class FrameFormat {
 public:
  /// Throws std::invalid_argument, with the figures, if a frame could be too large.
  FrameFormat(const Recipe& recipe, const Sources& sources);

  /// Over all sensors and the whole window.
  FrameLimits limits() const { return limits_; }
  std::size_t max_bytes() const { return plan(limits_).frame_size(); }

  /// With room for this much.
  Outline plan(FrameLimits room) const;

  /// Shrinks the sections that have a row a point.
  void set_points(Outline& outline, std::uint32_t points) const;

  kernel::Cloud cloud_in(Outline& outline) const;
  static std::span<const lidard_section> device_sections(const Outline& outline);

  /// Writes the other sections.
  void describe(const Slice& slice, const Window::Contents& contents, Outline& outline,
                std::span<std::byte> frame);

 private:
  struct Sensor {
    std::string name;
    Mount mount;
    const Model* model;
  };

  Recipe recipe_;
  FrameLimits limits_;
  std::vector<SectionKind> per_point_;
  std::vector<Sensor> sensors_;
};

}  // namespace lidard
