// What a point stream is made of, and how.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "daemon/assembly/batch.hpp"
#include "daemon/pipeline/camera.hpp"

namespace lidard {

/// Both are inclusive.
struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  bool operator==(const Bounds&) const = default;
};

using Box = std::array<Bounds, 3>;

struct Filters {
  static constexpr std::size_t max_boxes = 16;

  // As the sensor sees a point. An azimuth with `low` above `high` goes through the back.
  Bounds range_m, azimuth_deg, elevation_deg, reflectivity;
  std::vector<int> returns;  ///< To keep, counted from 1 in each firing. Empty keeps all.
  std::vector<std::string> dropped_noise;
  // In the vehicle's frame.
  std::vector<Box> keep_boxes, drop_boxes;

  bool operator==(const Filters&) const = default;
};

struct VoxelGrid {
  double leaf_m;
  std::uint32_t min_points = 1;

  bool operator==(const VoxelGrid&) const = default;
};

struct PlanarScan {
  Bounds height_m;
  std::uint32_t bearings = 1440;

  bool operator==(const PlanarScan&) const = default;
};

/// A triangle goes if an edge spans more than `edge_deg`, or if its ends differ in range by more
/// than noise_m + slope · (the nearer range) · (its angle in radians).
struct MeshCut {
  double edge_deg = 3;
  double noise_m = 0.06;
  double slope = 11.4;  ///< A surface seen at 5°.

  bool operator==(const MeshCut&) const = default;
};

/// One of a stream's sensors.
struct Source {
  std::string name;
  Pose pose;
  const Model* model = nullptr;  ///< Null makes room for any.

  bool operator==(const Source&) const = default;

  FrameLimits limits(Nanos period) const { return FrameLimits::of(limits_of(model), period); }
};

using Sources = std::vector<Source>;

/// The most returns that any frame may be able to hold.
inline constexpr std::uint32_t max_frame_returns = 12'000'000;

struct Recipe {
  Nanos period = 100ms;
  Nanos window = period;
  Filters filters;
  bool deskew = false;
  std::optional<PlanarScan> scan;
  std::optional<VoxelGrid> voxel;
  bool datagram_reflectivity = false;
  std::optional<MeshCut> mesh;
  std::optional<Camera> camera;

  bool operator==(const Recipe&) const = default;

  /// With its camera's pose in the vehicle's frame, if that was given from one of these sensors.
  /// Throws std::invalid_argument if it cannot tell which.
  Recipe placed_among(const Sources& sensors) const;

  std::uint32_t max_returns() const { return mesh ? 4'000'000 : max_frame_returns; }

  /// Whether collated points stay on the device before they go into a frame.
  bool keeps_points(const Sources& sources) const {
    return sources.size() > 1 || window > period || deskew || voxel;
  }

  /// That a window reaches into.
  std::uint32_t periods() const {
    return static_cast<std::uint32_t>((window + period - 1ns) / period);
  }
};

}  // namespace lidard
