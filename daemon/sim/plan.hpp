// What a simulated unit is, and what goes wrong with it. Times count from the simulation's start.
#pragma once

#include <cmath>
#include <vector>

#include <functional>
#include <memory>
#include "daemon/base/address.hpp"
#include "daemon/drivers/livox/gen1_control.hpp"
#include "daemon/drivers/livox/settings.hpp"
#include "daemon/sim/scanner.hpp"

namespace lidard::sim {

struct Event {
  Nanos at;
  Nanos length;  ///< For a clock step, its size.

  bool covers(Nanos time) const { return time >= at && time < at + length; }
};

struct LinkFaults {
  double loss = 0;       ///< Share of data datagrams.
  double reorder = 0;    ///< Share that come 1 to 3 ms late.
  double duplicate = 0;  ///< Share that come twice.
  double ack_loss = 0;
  Nanos jitter{};              ///< Data is delayed by up to this, in order.
  std::vector<Event> outages;  ///< Nothing passes, either way.
};

struct ClockPlan {
  gen1::StampType type = gen1::stamp_unsynced;
  Nanos utc_at_start = utc_now();
  Nanos offset{};  ///< From UTC, for a synced clock: 37 s for a master that counts TAI.
  double drift_ppm = 0;
  std::vector<Event> steps;
  std::vector<Event> imu_steps;  ///< Of the IMU's stamps alone.
};

struct UnitPlan {
  const LivoxModel* model = &model_named("Avia");
  std::optional<std::uint8_t> device_type;              ///< To announce instead of the model's.
  std::shared_ptr<const std::vector<UnitPlan>> lidars;  ///< Makes it a Hub with these.
  std::uint8_t slot = 1;
  std::string serial = "SIMULATED000011";
  Ipv4 address{{127, 0, 0, 2}};
  Ipv4 announce_to{{127, 0, 0, 1}};
  std::optional<Endpoint> send_to;  ///< Data flows there from the start, with no session.
  ReturnMode return_mode = ReturnMode::first;
  bool spherical = false;
  bool in_centimetres = false;
  gen1::WorkState work_state = gen1::WorkState::normal;
  std::uint32_t status = 0;  ///< Warning bits, to which the clock adds; in Gen2 a fault code.
  std::vector<gen1::Command> silent_commands;  ///< Ignored, with no answer.
  std::vector<Event> power_cuts;
  bool answers_discovery = true;
  Optics optics;
  std::function<void(Bytes&)> edit_points;  ///< Sees each point datagram before it is sent.
  ClockPlan clock;
  LinkFaults faults;
  Nanos head_start{};  ///< Keeps its unsynced clock and its IMU out of step with other units'.
  std::uint64_t seed = 1;

  std::uint8_t head() const {
    return static_cast<std::uint8_t>(std::clamp(serial.back() - '0', 1, 3));
  }

  Extrinsics stored_pose() const {
    const Pose& pose = optics.pose;
    const auto [roll, pitch, yaw] = to_floats({pose.roll_deg, pose.pitch_deg, pose.yaw_deg});
    const auto mm = [](double metres) {
      return static_cast<std::int32_t>(std::lround(metres * 1000));
    };
    return {roll, pitch, yaw, mm(pose.x_m), mm(pose.y_m), mm(pose.z_m)};
  }
};

/// A datagram that a unit sends.
struct Emission {
  enum class Kind { control, points, imu, discovery, push };

  Kind kind;
  Endpoint to;
  Bytes bytes;
};

}  // namespace lidard::sim
