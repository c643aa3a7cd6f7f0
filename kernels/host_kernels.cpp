// The kernel sources, compiled for the host.
#include <array>
#include <span>

#include "kernels/kernels.hpp"

namespace lidard::kernel {
namespace {

// The two primitives on one core. cl/opencl_primitives.cl has OpenCL's. Jobs and rows are copies,
// so that the compiler knows that no store changes them.

template <class Job, auto Item>
FUNCTION void map(const void* parameters, Memory memory, uint items) {
  const Job job = *static_cast<const Job*>(parameters);
  for (uint item = 0; item < items; ++item) {
    Item(&job, memory, item);
  }
}

/// A row's kept columns are listed without a branch and then emitted, because which returns are
/// empty is too irregular to predict.
template <class Job, auto RowAt, auto Columns, auto IsUsual, auto Judge, auto Emit>
FUNCTION void compact(const void* parameters, Memory memory, Pass pass) {
  const Job job = *static_cast<const Job*>(parameters);
  Tally tally{pass.first_output, 0};
  const auto compact_row = [&](auto row) __attribute__((always_inline)) {
    std::array<uchar, max_columns> kept;
    std::size_t count = 0;
    for (uint column = 0; column < Columns(row); ++column) {
      const uint verdict = Judge(&job, memory, row, column);
      kept[count] = static_cast<uchar>(column);
      count += verdict % verdict_drop;
      tally.dropped += verdict / verdict_drop;
    }
    for (const uint column : std::span(kept.data(), count)) {
      Emit(&job, memory, row, column, tally.end_output++);
    }
  };
  for (uint index = pass.first_row; index < pass.end_row; ++index) {
    // NOLINTNEXTLINE(bugprone-branch-clone): each copy is optimised under its own condition
    if (const auto row = RowAt(&job, memory, index); IsUsual(row)) {
      compact_row(row);
    } else {
      compact_row(row);
    }
  }
  *ARRAY_AT(Tally, memory.out, pass.tally_at) = tally;
}

#ifdef __x86_64__
template <auto Primitive, class Extent>
[[gnu::target("avx2")]] void with_avx2(const void* parameters, Memory memory, Extent extent) {
  Primitive(parameters, memory, extent);
}
#endif

template <auto Primitive, class Extent>
void without_avx2(const void* parameters, Memory memory, Extent extent) {
  Primitive(parameters, memory, extent);
}

/// The build of a primitive that this processor runs best.
template <class Extent, auto Primitive, auto WidePrimitive = Primitive>
auto best() {
#ifdef __x86_64__
  if (host_lanes() == 8) {
    return with_avx2<WidePrimitive, Extent>;
  }
#endif
  return without_avx2<Primitive, Extent>;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): Job is a type
#define MAP(name, Job) const Map<Job> name{#name, best<uint, map<Job, name##_item>>()};
#define WIDE_MAP(name, Job)  \
  const Map<Job> name{#name, \
                      best<uint, map<Job, four::name##_item>, map<Job, eight::name##_item>>()};
#define COMPACTION(name, Job, Row)                                                              \
  const Compaction<Job> name{                                                                   \
      #name, best<Pass, compact<Job, name##_row, name##_columns, name##_is_usual, name##_judge, \
                                name##_emit>>()};
// NOLINTEND(bugprone-macro-parentheses)

// Each file may use those above it.
// clang-format off
#include "kernels/cl/decode.cl"
#include "kernels/cl/geometry.cl"
#include "kernels/cl/collate.cl"
#include "kernels/cl/filter.cl"
#include "kernels/cl/reflectivity.cl"
#include "kernels/cl/gather.cl"
#include "kernels/cl/scan.cl"
#include "kernels/cl/voxel.cl"
#include "kernels/cl/mesh_sites.cl"
#include "kernels/cl/mesh_regions.cl"
#include "kernels/cl/mesh_triangles.cl"
#include "kernels/cl/projection.cl"
#include "kernels/cl/tensor.cl"
// clang-format on

namespace four {
constexpr uint lane_count = 4;
#include "kernels/host_lanes.hpp"
}  // namespace four

namespace eight {
constexpr uint lane_count = 8;
#include "kernels/host_lanes.hpp"  // NOLINT(readability-duplicate-include)
}  // namespace eight

uint host_lanes() {
#ifdef __x86_64__
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") ? 8 : 4;
#else
  return 4;
#endif
}

#include "kernels/cl/wide_maps.cl"

}  // namespace lidard::kernel
