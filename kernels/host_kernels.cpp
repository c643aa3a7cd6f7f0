// The kernel sources, compiled for the host.
#include <algorithm>
#include <bit>

#include "kernels/device.hpp"

namespace lidard::kernel {
namespace {

/// Order-keeping compaction on one core. cl/opencl_compaction.cl has OpenCL's.
///
/// A row's kept columns are marked without a branch and then emitted, because which returns are
/// empty is too irregular to predict. The job and the row are copies, so that the compiler knows
/// that no store changes them.
template <class Job, auto RowAt, auto Columns, auto IsUsual, auto Keeps, auto Emit>
void compact(Pass pass, const void* parameters, const uchar* input, uchar* output) {
  const Job job = *static_cast<const Job*>(parameters);
  uint next = pass.first_output;
  const auto compact_row = [&](auto row) __attribute__((always_inline)) {
    for (uint first = 0; first < Columns(row); first += 64) {
      std::uint64_t kept = 0;
      for (uint column = std::min(first + 64, Columns(row)); column-- > first;) {
        kept = 2 * kept + (Keeps(input, row, column) ? 1 : 0);
      }
      for (; kept != 0; kept &= kept - 1) {
        Emit(&job, input, row, first + std::countr_zero(kept), output, next++);
      }
    }
  };
  for (uint index = pass.first_row; index < pass.end_row; ++index) {
    // NOLINTNEXTLINE(bugprone-branch-clone): each copy is optimised under its own condition
    if (const auto row = RowAt(input, index); IsUsual(row)) {
      compact_row(row);
    } else {
      compact_row(row);
    }
  }
  *ARRAY_AT(uint, output, pass.total_at) = next;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): Job is a type
#define COMPACTION(name, Job, Row) \
  const Compaction<Job> name{      \
      #name,                       \
      compact<Job, name##_row, name##_columns, name##_is_usual, name##_keeps, name##_emit>};
// NOLINTEND(bugprone-macro-parentheses)

#include "kernels/cl/decode.cl"

#include "kernels/cl/collate.cl"

}  // namespace lidard::kernel
