#include "daemon/livox/gen1_settings.hpp"

#include <fmt/core.h>

namespace lidard::gen1 {

SettingRequests requests_for(const Settings& settings, const Model* model) {
  SettingRequests result;
  result.requests.push_back({Command::coordinates, {0}, "Cartesian output"});

  ReturnMode mode = settings.return_mode;
  if (model && returns_of(mode) > model->max_returns) {
    result.impossible.emplace_back("return_mode", fmt::format("a {} gives {} return(s) at most",
                                                              model->name, model->max_returns));
    mode = ReturnMode::dual;
  }
  if (!model || model->max_returns > 1) {
    result.requests.push_back({Command::set_return_mode, pack(mode), "the return mode"});
  }
  if (!model || model->has(Feature::imu)) {
    result.requests.push_back({Command::set_imu_rate, pack(settings.imu), "the IMU rate"});
  }

  if (settings.send_utc && model && model->generation == Generation::second) {
    result.impossible.emplace_back(
        "send_utc", fmt::format("lidard does not send the time to a {}", model->name));
  }

  // The value to send, if there is one and the model can take it.
  const auto wanted = [&](std::optional<bool> value, Feature::Bit feature, std::string_view key) {
    if (value && model && !model->has(feature)) {
      result.impossible.emplace_back(key, fmt::format("a {} has no such setting", model->name));
      value.reset();
    }
    return value;
  };
  if (const auto on = wanted(settings.rain_and_fog, Feature::rain_and_fog, "rain_and_fog")) {
    result.requests.push_back({Command::rain_and_fog, pack(*on), "rain and fog suppression"});
  }
  if (const auto on = wanted(settings.fan, Feature::fan, "fan")) {
    result.requests.push_back({Command::set_fan, pack(*on), "the fan"});
  }
  Bytes parameters;
  if (const auto on = wanted(settings.high_sensitivity, Feature::sensitivity, "high_sensitivity")) {
    append(parameters, std::uint16_t{1}, std::uint16_t{1}, *on);
  }
  if (const auto on = wanted(settings.repetitive_scan, Feature::scan_pattern, "scan_pattern")) {
    append(parameters, std::uint16_t{2}, std::uint16_t{1}, *on);
  }
  if (!parameters.empty()) {
    result.requests.push_back(
        {Command::write_parameters, parameters, "its sensitivity or scan pattern"});
  }
  return result;
}

}  // namespace lidard::gen1
