#pragma once

#include "client_lib/export/canvas.hpp"

namespace lidard {

/// Draws the vehicle's axes in the lower left corner, and a scale bar in the lower right one.
/// The columns of `view` are the picture's forward, left and up on those axes.
void draw_legend(Canvas& canvas, const Eigen::Matrix3f& view, float pixels_per_metre);

}  // namespace lidard
