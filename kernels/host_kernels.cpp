// The kernel sources, compiled for the host: for one core and for several, and on x86-64 with and
// without AVX2.
#include "kernels/host_kernels.hpp"

#include <atomic>
#include <map>
#include <span>
#include <stdexcept>
#include <string>

namespace lidard::kernel {
namespace {

// The two primitives on one core. cl/opencl_primitives.cl has OpenCL's. Jobs and rows are copies,
// so that the compiler knows that no store changes them.

template <class Job, auto Item>
FUNCTION Tally map(const void* parameters, Memory memory, Pass pass) {
  const Job job = *static_cast<const Job*>(parameters);
  for (uint item = pass.first_row; item < pass.end_row; ++item) {
    Item(&job, memory, item);
  }
  return {};
}

/// A row's kept columns are listed without a branch and then emitted, because which returns are
/// empty is too irregular to predict.
template <class Job, auto RowAt, auto Columns, auto IsUsual, auto Judge, auto Emit, bool Emits>
FUNCTION Tally compact(const void* parameters, Memory memory, Pass pass) {
  const Job job = *static_cast<const Job*>(parameters);
  Tally tally{pass.first_output, 0};
  const auto compact_row = [&](auto row) __attribute__((always_inline)) {
    std::array<uchar, max_columns> kept;
    uint count = 0;
    for (uint column = 0; column < Columns(row); ++column) {
      const uint verdict = Judge(&job, memory, row, column);
      kept[count] = static_cast<uchar>(column);
      count += verdict % verdict_drop;
      tally.dropped += verdict / verdict_drop;
    }
    for (const uint column : std::span(kept.data(), Emits ? count : 0)) {
      Emit(&job, memory, row, column, tally.end_output++);
    }
    tally.end_output += Emits ? 0 : count;
  };
  for (uint index = pass.first_row; index < pass.end_row; ++index) {
    // NOLINTNEXTLINE(bugprone-branch-clone): each copy is optimised under its own condition
    if (const auto row = RowAt(&job, memory, index); IsUsual(row)) {
      compact_row(row);
    } else {
      compact_row(row);
    }
  }
  return tally;
}

#ifdef __x86_64__
template <auto Primitive>
[[gnu::target("avx2")]] Tally with_avx2(const void* parameters, Memory memory, Pass pass) {
  return Primitive(parameters, memory, pass);
}
#endif

template <auto Primitive>
Tally without_avx2(const void* parameters, Memory memory, Pass pass) {
  return Primitive(parameters, memory, pass);
}

template <uint Lanes, auto Primitive>
constexpr HostKernel::Function entry = without_avx2<Primitive>;

#ifdef __x86_64__
template <auto Primitive>
constexpr HostKernel::Function entry<8, Primitive> = with_avx2<Primitive>;
#endif

auto& kernels_of(bool is_shared) {
  static std::array<std::map<std::string_view, HostKernel>, 2> all;
  return all.at(is_shared ? 1 : 0);
}

bool add_kernel(uint lanes, bool is_shared, std::string_view name, HostKernel kernel) {
  return lanes == host_lanes() && kernels_of(is_shared).emplace(name, kernel).second;
}

// NOLINTBEGIN(bugprone-macro-parentheses): Job is a type
#define MAP(name, Job) \
  const bool name =    \
      add_kernel(lane_count, is_shared, #name, {entry<lane_count, map<Job, name##_item>>});
#define STEPS(name, Job) Job, name##_row, name##_columns, name##_is_usual, name##_judge, name##_emit
// One core alone never counts first.
#define COMPACTION(name, Job, RowType)                                              \
  const bool name = add_kernel(lane_count, is_shared, #name,                        \
                               {entry<lane_count, compact<STEPS(name, Job), true>>, \
                                entry<lane_count, compact<STEPS(name, Job), !is_shared>>});
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-duplicate-include)
namespace narrow {
constexpr uint lane_count = 4;
constexpr bool is_shared = false;
#include "kernels/host_words.hpp"

#include "kernels/all_kernels.cl"
}  // namespace narrow

namespace narrow_shared {
constexpr uint lane_count = 4;
constexpr bool is_shared = true;
#include "kernels/host_words.hpp"

#include "kernels/all_kernels.cl"
}  // namespace narrow_shared

#ifdef __x86_64__
namespace wide {
constexpr uint lane_count = 8;
constexpr bool is_shared = false;
#include "kernels/host_words.hpp"

#include "kernels/all_kernels.cl"
}  // namespace wide

namespace wide_shared {
constexpr uint lane_count = 8;
constexpr bool is_shared = true;
#include "kernels/host_words.hpp"

#include "kernels/all_kernels.cl"
}  // namespace wide_shared
#endif
// NOLINTEND(readability-duplicate-include)

}  // namespace

HostKernel host_kernel(std::string_view name, bool is_shared) {
  const auto found = kernels_of(is_shared).find(name);
  if (found == kernels_of(is_shared).end()) {
    throw std::logic_error("there is no kernel " + std::string(name));
  }
  return found->second;
}

uint host_lanes() {
#ifdef __x86_64__
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") ? 8 : 4;
#else
  return 4;
#endif
}

}  // namespace lidard::kernel
