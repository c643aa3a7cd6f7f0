#include "daemon/pipeline/recipe.hpp"

#include "shm_protocol/names.hpp"

namespace lidard {

Recipe Recipe::placed_among(const Sources& sensors) const {
  Recipe placed = *this;
  if (!placed.camera || !placed.camera->lidar) {
    return placed;
  }
  const std::string name = *placed.camera->lidar;
  const auto found = name.empty() && sensors.size() == 1
                         ? sensors.begin()
                         : std::ranges::find(sensors, name, &Source::name);
  if (found == sensors.end()) {
    throw std::invalid_argument(
        name.empty() ? "there are several sensors, so lidar_to_camera needs sensor = \"NAME\""
                     : "lidar_to_camera is for " + quote(name) + ", and there is no such sensor");
  }
  placed.camera->pose = Mount(found->pose).place_pose(placed.camera->pose);
  placed.camera->lidar.reset();
  return placed;
}

}  // namespace lidard
