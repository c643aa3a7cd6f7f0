#include "daemon/drivers/livox/gen1_settings.hpp"

namespace lidard::livox::gen1 {

std::vector<Request> requests_for(const Settings& wanted, const LivoxModel* model) {
  const Settings settings = Feasible(wanted, model).settings;
  std::vector<Request> requests{{Command::coordinates, {0}, "Cartesian output"}};
  if (model == &hub_model) {
    // Poses are applied here, after the empty returns have gone.
    requests.push_back({Command::hub_applies_extrinsics, {0}, "points without poses"});
  }
  if (!model || model->max_returns > 1) {
    requests.push_back({Command::set_return_mode, pack(settings.return_mode), "the return mode"});
  }
  if (!model || model->has(Feature::imu)) {
    requests.push_back({Command::set_imu_rate, pack(settings.imu), "the IMU rate"});
  }
  if (settings.rain_and_fog) {
    requests.push_back(
        {Command::rain_and_fog, pack(*settings.rain_and_fog), "rain and fog suppression"});
  }
  if (settings.fan) {
    requests.push_back({Command::set_fan, pack(*settings.fan), "the fan"});
  }
  Bytes parameters;
  if (settings.high_sensitivity) {
    append(parameters, std::uint16_t{1}, std::uint16_t{1}, *settings.high_sensitivity);
  }
  if (settings.repetitive_scan) {
    append(parameters, std::uint16_t{2}, std::uint16_t{1}, *settings.repetitive_scan);
  }
  if (!parameters.empty()) {
    requests.push_back({Command::write_parameters, parameters, "its sensitivity or scan pattern"});
  }
  return requests;
}

}  // namespace lidard::livox::gen1
