#pragma once

#include "daemon/config/config.hpp"
#include "daemon/config/toml_table.hpp"

namespace lidard {

/// The file's [[camera]] entries. A calibration's path counts from `config_path`'s folder.
std::vector<Camera> read_cameras(const TomlTable& root, const std::vector<SensorConfig>& sensors,
                                 const std::string& config_path);

/// Of a sensor's or a camera's entry.
std::optional<Pose> read_pose(const TomlTable& entry);

}  // namespace lidard
