// How the user wants a unit of either generation to run.
#pragma once

#include <map>
#include <optional>
#include <string>

#include <cmath>
#include "daemon/base/address.hpp"
#include "daemon/drivers/livox/models.hpp"

namespace lidard::livox {

enum class ReturnMode : std::uint8_t { first = 0, strongest = 1, dual = 2, triple = 3 };

inline constexpr std::array<std::string_view, 4> return_mode_names{"first", "strongest", "dual",
                                                                   "triple"};

/// Throws std::invalid_argument.
ReturnMode return_mode_named(const std::string& name);

constexpr int returns_of(ReturnMode mode) {
  return mode < ReturnMode::dual ? 1 : static_cast<int>(mode);
}

/// The pose that a unit keeps for its host to apply, as on the wire.
struct Extrinsics {
  float roll_deg = 0, pitch_deg = 0, yaw_deg = 0;
  std::int32_t x_mm = 0, y_mm = 0, z_mm = 0;

  bool operator==(const Extrinsics&) const = default;
  bool is_usable() const { return std::isfinite(roll_deg + pitch_deg + yaw_deg); }
};

inline constexpr std::string_view no_stored_pose =
    "the unit gives no stored pose, and points without it would be misplaced; asking until it "
    "does, or until the config gives the pose";

struct Settings {
  ReturnMode return_mode = ReturnMode::first;
  bool imu = true;
  bool standby = false;
  bool standby_at_stop = false;
  bool send_utc = false;  ///< Once a second, for a unit that has a PPS wire.
  bool pose_from_unit = false;
  // Without a value, the unit keeps what it has.
  std::optional<bool> repetitive_scan;
  std::optional<bool> high_sensitivity;
  std::optional<bool> rain_and_fog;
  std::optional<bool> fan;
  std::optional<Ipv4> multicast;  ///< The group to send data to, in place of this host.

  bool operator==(const Settings&) const = default;
};

/// Settings cut down to what a unit can do.
struct Feasible {
  /// An unknown model can do everything.
  Feasible(const Settings& wanted, const LivoxModel* model, bool is_on_hub = false);

  std::vector<std::string> warnings() const;

  Settings settings;
  std::map<std::string_view, std::string> refused;  ///< By config key, the reason.
};

}  // namespace lidard::livox
