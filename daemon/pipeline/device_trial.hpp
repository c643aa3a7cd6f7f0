#pragma once

#include "kernels/device.hpp"

namespace lidard {

/// Runs made-up data through every stage, and throws unless the device's frames equal the host's.
/// It also makes drivers that compile a kernel at its first use do so now.
void try_all_stages(Device& device);

/// Tests each maker's decoder, and on any device but the host all stages. Throws if it fails.
/// Returns the times of a frame of 24,000 returns.
StageTimes test_device(Device& device);

}  // namespace lidard
