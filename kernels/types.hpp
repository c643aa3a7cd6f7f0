// The structures that host code and all kernels share.
#pragma once

#include "kernels/host_dialect.hpp"

namespace lidard::kernel {

#include "kernels/cl/cloud.cl"
#include "kernels/cl/launch.cl"
#include "kernels/cl/row.cl"

}  // namespace lidard::kernel
