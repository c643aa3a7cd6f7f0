// Points that check themselves: the tag follows from the position, and the reflectivity from the
// position and the time. A frame with another frame's bytes in it cannot pass.
#pragma once

#include <lidard/frame.hpp>

#include "daemon/drivers/livox/models.hpp"

namespace lidard::test {

/// For a datagram in Cartesian millimetres.
void sign_points(Bytes& datagram, const livox::LivoxModel& model);

/// Throws unless all points are as signed. In a merged frame, times are not the sensor's.
void check_signatures(const FrameView& frame);

}  // namespace lidard::test
