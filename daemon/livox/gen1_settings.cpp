#include "daemon/livox/gen1_settings.hpp"

#include <fmt/core.h>

namespace lidard::gen1 {

SettingRequests requests_for(const Settings& settings, const Model* model) {
  SettingRequests result;
  result.requests.push_back({Command::coordinates, {0}, "Cartesian output"});

  ReturnMode mode = settings.return_mode;
  if (model && returns_of(mode) > model->max_returns) {
    result.impossible.push_back(fmt::format("a {} gives {} return(s) at most, and runs so",
                                            model->name, model->max_returns));
    mode = ReturnMode::dual;
  }
  if (!model || model->max_returns > 1) {
    result.requests.push_back({Command::set_return_mode, pack(mode), "the return mode"});
  }
  if (!model || model->has_imu) {
    result.requests.push_back({Command::set_imu_rate, pack(settings.imu), "the IMU rate"});
  }
  return result;
}

}  // namespace lidard::gen1
