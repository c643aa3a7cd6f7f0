#pragma once

#include "kernels/device.hpp"

namespace lidard {

/// Collates known points in every encoding, with empty returns and a pose, and throws unless each
/// comes out right. Returns the stage times of a 24,000-return frame.
StageTimes self_test(Device& device);

}  // namespace lidard
