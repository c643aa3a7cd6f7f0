#pragma once

#include "kernels/device.hpp"

namespace lidard {

/// Runs made-up data through every stage, and throws unless the device's frames equal the host's.
/// It also makes drivers that compile a kernel at its first use do so now.
void try_all_stages(Device& device);

}  // namespace lidard
