#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "shm_protocol/clock.hpp"

namespace lidard {

/// The host compacts and collates in one loop, which counts as collate.
enum class Stage {
  upload,
  compact,
  collate,
  gather,
  scan,
  voxel,
  mesh,
  project,
  guided,
  organise,
  tensor,
  download
};

inline constexpr auto stage_names = std::to_array<std::string_view>(
    {"upload", "compact", "collate", "gather", "scan", "voxel", "mesh", "project", "guided",
     "organise", "tensor", "download"});

/// By the device's own clock.
struct StageTimes {
  std::array<Nanos, stage_names.size()> each{};

  Nanos& operator[](Stage stage) { return each.at(std::to_underlying(stage)); }
  StageTimes& operator+=(const StageTimes& more) {
    std::ranges::transform(each, more.each, each.begin(), std::plus());
    return *this;
  }
  bool operator==(const StageTimes&) const = default;
};

/// Leaves out the stages that took no time.
std::string to_string(const StageTimes& times);

}  // namespace lidard
