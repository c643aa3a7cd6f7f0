#include "daemon/sensor/model.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ranges>

namespace lidard {

Vector3 imu_position(const Model* model, const Mount& mount) {
  if (model == nullptr || !model->imu_position_mm) {
    return {NAN, NAN, NAN};
  }
  const auto [x, y, z] = *model->imu_position_mm;
  return mount.place({x / 1000, y / 1000, z / 1000});
}

bool is_same_model_name(std::string_view a, std::string_view b) {
  const auto letters = std::views::filter([](char c) { return c != '-' && c != '_' && c != ' '; }) |
                       std::views::transform([](unsigned char c) { return std::tolower(c); });
  return std::ranges::equal(a | letters, b | letters);
}

}  // namespace lidard
