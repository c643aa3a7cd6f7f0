// The kernels' C++ builds.
#pragma once

#include <string_view>

#include "kernels/types.hpp"

namespace lidard::kernel {

/// Each function takes the items or the rows from `first_row` up to `end_row`.
struct HostKernel {
  using Function = Tally (*)(const void* job, Memory memory, Pass pass);

  Function run;
  Function count = nullptr;  ///< Of a compaction: it gives the tally, and emits nothing.
};

/// If `is_shared`, several cores may run parts of it at once.
HostKernel host_kernel(std::string_view name, bool is_shared);

/// Pixels in a strip on this processor.
uint host_lanes();

}  // namespace lidard::kernel
