#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "client_lib/lidarctl/commands.hpp"
#include "shm_protocol/clock.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

constexpr Nanos usual_timeout = 10s;

/// The sensor's part of the daemon's health.
nlohmann::json health_of_sensor(const Target& target) {
  const std::optional<HealthReport> report = read_health(target.instance, target.trusted_uid);
  if (!report || report->is_stale()) {
    throw std::runtime_error("no lidard is answering as instance " + quote(target.instance));
  }
  const nlohmann::json health = nlohmann::json::parse(report->json);
  std::vector<std::string> names;
  for (const nlohmann::json& sensor : health.at("sensors")) {
    if (names.emplace_back(sensor.at("name")) == target.stream) {
      return sensor;
    }
  }
  throw std::runtime_error(fmt::format(
      "lidard has no sensor {}; {}", quote(target.stream),
      names.empty() ? "it has found none yet" : fmt::format("it has {}", fmt::join(names, ", "))));
}

}  // namespace

int level(const Target& target) {
  const Nanos end =
      steady_now() + (target.timeout_s > 0 ? from_seconds(target.timeout_s) : usual_timeout);
  for (;; std::this_thread::sleep_for(250ms)) {
    const nlohmann::json sensor = health_of_sensor(target);
    if (const nlohmann::json level = sensor.value("level", nlohmann::json()); !level.is_null()) {
      fmt::print("roll = {:.1f}\npitch = {:.1f}\n", level.at("roll_deg").get<double>(),
                 level.at("pitch_deg").get<double>());
      fmt::print(stderr,
                 "If the vehicle stands level, these belong in the pose of {}. The pose in use is "
                 "{:.1f} degrees off. Gravity cannot show the yaw.\n",
                 target.stream, level.at("off_deg").get<double>());
      return 0;
    }
    if (steady_now() >= end) {
      throw std::runtime_error(
          sensor.at("rates").at("imu_samples") > 0
              ? target.stream + " is moving; keep the vehicle still for three seconds"
              : target.stream + " gives no IMU samples, so gravity cannot be measured");
    }
  }
}

}  // namespace lidard
