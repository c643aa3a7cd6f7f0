#pragma once

#include "daemon/sensor/driver.hpp"

namespace lidard::livox {

/// Collates known points in every encoding, with empty returns and a pose, and throws unless each
/// comes out right. Returns the stage times of a 24,000-return frame.
StageTimes self_test(Device& device);

/// As Driver::trial_datagram.
Datagram wall_datagram(Bytes& storage, std::minstd_rand& random);

}  // namespace lidard::livox
