// Lets host code read a kernel file, for its job and for the names of its kernels. The build makes
// a header that does so for each, such as "kernels/stages/scan.hpp" for cl/stages/scan.cl.
#pragma once

#include <atomic>

#include "kernels/device.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): Job is a type
#define MAP(name, Job) inline constexpr Map<Job> name{#name};
#define COMPACTION(name, Job, RowType) inline constexpr Compaction<Job> name{#name};
// NOLINTEND(bugprone-macro-parentheses)

namespace lidard::kernel {

// The kernels' bodies must compile here too, though only those of host_kernels.cpp run.
inline constexpr uint lane_count = 4;
inline constexpr bool is_shared = false;

// clang-format off
#include "kernels/host_words.hpp"
#include "kernels/cl/geometry.cl"
#include "kernels/cl/collate.cl"
// clang-format on

/// The rows of a compaction over a plain array.
constexpr uint rows_for(uint items) { return (items + max_columns - 1) / max_columns; }

}  // namespace lidard::kernel
