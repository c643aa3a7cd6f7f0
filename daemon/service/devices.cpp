#include "daemon/service/devices.hpp"

#include <spdlog/spdlog.h>

#include "daemon/pipeline/device_trial.hpp"
#include "kernels/device_choice.hpp"

namespace lidard {

std::unique_ptr<Device> open_device(const std::string& wish) {
  ChosenDevice chosen = choose_device(wish, test_device);
  for (const std::string& failure : chosen.failures) {
    spdlog::warn("not using {}", failure);
  }
  return std::move(chosen.device);
}

void print_devices() {
  constexpr std::array<std::string_view, 3> kinds{"gpu", "opencl", "host"};
  bool auto_is_taken = false;
  for (const DeviceOffer& offer : find_devices()) {
    std::string verdict;
    bool is_auto = false;
    try {
      const std::unique_ptr<Device> device = offer.open();
      verdict = "self-test passed; 24,000 returns: " + to_string(test_device(*device));
      is_auto =
          offer.kind != DeviceOffer::Kind::other_opencl && !std::exchange(auto_is_taken, true);
    } catch (const std::runtime_error& error) {
      verdict = std::string("unusable: ") + error.what();
    }
    fmt::print("{:<7}{}{}\n       {}\n", kinds.at(static_cast<std::size_t>(offer.kind)), offer.name,
               is_auto ? "  (auto takes this one)" : "", verdict);
  }
}

}  // namespace lidard
