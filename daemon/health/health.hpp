// What the daemon publishes about itself.
#pragma once

#include <memory>
#include <optional>

#include "daemon/assembly/vitals.hpp"
#include "daemon/base/problem_log.hpp"

namespace lidard {

enum class SensorState { waiting, connecting, waking, standby, error, silent, streaming };

std::string_view to_string(SensorState state);

/// What a sensor's session knows. Sensors that are only listened to have none.
struct LinkReport {
  SensorState state = SensorState::waiting;  ///< `silent` once it is sampling.
  std::string firmware;
  std::uint16_t data_port = 0;
  std::uint32_t status = 0;
  bool answers_without_data = false;
  std::optional<double> temperature_c;
  std::vector<Problem> problems;   ///< That the unit reports other than in `status`.
  const Driver* driver = nullptr;  ///< Which knows what `status` means.
};

struct Rates {
  double datagrams = 0, points = 0, frames = 0, imu_samples = 0;  ///< A second.
  double real_return_share = 0;
};

/// A sensor's mounting, as gravity shows it.
struct Level {
  double roll_deg, pitch_deg;
  double off_deg;  ///< From the pose in use.
};

struct SensorHealth {
  Subject subject;
  std::string address;
  std::string model;
  bool has_imu_stream = false;
  SensorState state = SensorState::waiting;
  LinkReport link;
  std::vector<std::string_view> conditions;
  std::vector<Problem> problems;
  Rates rates;
  Pose pose;
  std::optional<Level> level;  ///< While it is at rest.
  std::shared_ptr<const Vitals> vitals;
};

/// Of a [[stream]].
struct StreamHealth {
  std::string name;
  std::vector<std::string> sensors;
  std::vector<Problem> problems;
  std::shared_ptr<const StreamVitals> vitals;
  std::string camera;  ///< Empty if it has none.
  std::array<std::uint32_t, 2> camera_size{};
};

struct Health {
  std::string instance;
  std::string device;
  Nanos uptime{};
  std::vector<Problem> problems;
  std::vector<SensorHealth> sensors;
  std::vector<StreamHealth> streams;
  Counts other_traffic{};

  /// There is a sensor, each streams or is in its configured standby, and no problem is an error.
  bool is_healthy() const;

  /// One line, which changes only when the state does.
  std::string summary() const;

  std::string to_json() const;
};

/// Such as "synced by PTP, in step with this host".
std::string describe(const ClockReport& clock);

}  // namespace lidard
