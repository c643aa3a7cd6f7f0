#pragma once

#include <functional>

#include "daemon/pipeline/camera.hpp"
#include "daemon/sim/scanner.hpp"

namespace lidard::sim {

struct VideoPlan {
  std::string path;  ///< Empty for no video, and "-" for stdout.
  Camera camera{.lens = {{1280, 720}, 900, 900, 639.5, 359.5}};
  int rate_hz = 10;
};

/// Writes what the camera sees from the vehicle, as YUV4MPEG2: in real time, or as fast as it can.
void write_video(const VideoPlan& plan, const Optics& vehicle, Nanos duration, bool is_live,
                 const std::function<bool()>& keep_going);

}  // namespace lidard::sim
