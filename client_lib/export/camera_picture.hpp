#pragma once

#include <lidard/frame.hpp>
#include <string>

namespace lidard {

/// A PNG of the camera's size: that depth section, near in yellow and far in blue, over the image
/// in grey if there is one. Throws std::invalid_argument if the frame lacks the section.
std::string draw_depth(const FrameView& frame, const char* section);

}  // namespace lidard
