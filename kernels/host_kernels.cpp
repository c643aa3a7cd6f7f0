// The kernel sources, compiled for the host.
#include "kernels/device.hpp"

// Order-keeping compaction as one loop. cl/opencl_compaction.cl has OpenCL's. The job and the row
// are copies so that the compiler knows that no store changes them.
// NOLINTBEGIN(bugprone-macro-parentheses): Job and Row are types
#define COMPACTION(name, Job, Row)                                                      \
  const Compaction<Job> name{                                                           \
      #name, [](Pass pass, const void* parameters, const uchar* input, uchar* output) { \
        const Job job = *static_cast<const Job*>(parameters);                           \
        uint next = pass.first_output;                                                  \
        for (uint index = pass.first_row; index < pass.end_row; ++index) {              \
          const Row row = name##_row(input, index);                                     \
          for (uint column = 0; column < name##_columns(row); ++column) {               \
            if (name##_keeps(input, row, column)) {                                     \
              name##_emit(&job, input, row, column, output, next++);                    \
            }                                                                           \
          }                                                                             \
        }                                                                               \
        *ARRAY_AT(uint, output, pass.total_at) = next;                                  \
      }};
// NOLINTEND(bugprone-macro-parentheses)

namespace lidard::kernel {

#include "kernels/cl/decode.cl"

#include "kernels/cl/collate.cl"

}  // namespace lidard::kernel
