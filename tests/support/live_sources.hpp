// Sensors and a camera that run in real time, on threads of the test's own process.
#pragma once

#include <random>
#include <thread>

#include "daemon/sim/simulation.hpp"
#include "shm_protocol/image_ring.hpp"

namespace lidard::test {

using namespace livox;

class LiveUnits {
 public:
  explicit LiveUnits(std::vector<sim::UnitPlan> plans)
      : thread_([this, all = std::move(plans)](const std::stop_token& token) {
          ended_ = sim::run_live(all, never, [&] { return !token.stop_requested(); });
        }) {}

  const std::vector<sim::WiredUnit>& stop() {
    thread_ = {};
    return ended_;
  }

 private:
  std::vector<sim::WiredUnit> ended_;
  std::jthread thread_;
};

/// Publishes noise at 10 Hz as the camera "cam".
inline std::jthread start_filming(const std::string& instance, ImageSize size) {
  return std::jthread([=](const std::stop_token& token) {
    ImageWriter writer(instance, "cam", size, 10);
    Bytes noise(size.pixels());
    std::ranges::generate(noise, [random = std::minstd_rand()]() mutable {
      return static_cast<std::uint8_t>(random());
    });
    const ImageWriter::Plane plane{noise.data(), size.width};
    for (; !token.stop_requested(); std::this_thread::sleep_for(100ms)) {
      writer.publish({plane, plane, plane}, utc_now(), false);
    }
  });
}

}  // namespace lidard::test
