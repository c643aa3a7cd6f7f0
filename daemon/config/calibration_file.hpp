// The YAML files that calibration tools write for a camera: those of ROS, OpenCV and Kalibr.
#pragma once

#include <span>

#include "daemon/pipeline/camera.hpp"

namespace lidard {

/// What the config says of the camera, for what a file may leave open.
struct CalibrationHints {
  std::string entry;         ///< Which camera to take, if the file has several.
  bool needs_entry = false;  ///< Also if it has only one.
  std::optional<ImageSize> size;
  std::optional<LensModel> model;
};

/// Throws std::invalid_argument, with the cause, for anything that it is not sure to read rightly.
Lens load_calibration(const std::string& path, const CalibrationHints& hints);

/// Takes coefficients in OpenCV's order for the lens's model. Throws std::invalid_argument.
void set_distortion(Lens& lens, std::span<const double> coefficients);

}  // namespace lidard
