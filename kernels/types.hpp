// The structures that host code and kernels share.
#pragma once

#include "kernels/host_dialect.hpp"

namespace lidard::kernel {

#include "kernels/cl/collate_job.cl"
#include "kernels/cl/pass.cl"
#include "kernels/cl/slot.cl"

}  // namespace lidard::kernel
