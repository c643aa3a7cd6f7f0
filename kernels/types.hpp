// The structures that host code and kernels share.
#pragma once

#include "kernels/host_dialect.hpp"

namespace lidard::kernel {

#include "kernels/cl/cloud.cl"
#include "kernels/cl/launch.cl"
#include "kernels/cl/slot.cl"

#include "kernels/cl/collate_job.cl"
#include "kernels/cl/gather_job.cl"
#include "kernels/cl/mesh_job.cl"
#include "kernels/cl/scan_job.cl"
#include "kernels/cl/voxel_job.cl"

#include "kernels/cl/camera_job.cl"

}  // namespace lidard::kernel
