#pragma once

#include <memory>

#include "daemon/pipeline/image_source.hpp"

namespace lidard {

/// The ring of a camera's process, which may start later, restart or die.
std::unique_ptr<ImageSource> open_image_ring(const std::string& instance, const Camera& camera);

/// A YUV4MPEG2 file whose first image goes with the first frame's start. Throws if it has another
/// size than the camera.
std::unique_ptr<ImageSource> open_video(const std::string& path, const Camera& camera);

}  // namespace lidard
