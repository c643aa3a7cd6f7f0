// Gen1 control frames.
#pragma once

#include <optional>
#include <string>

#include "daemon/livox/bytes.hpp"

namespace lidard::gen1 {

inline constexpr std::uint16_t announcement_port = 55000;
inline constexpr std::uint16_t command_port = 65000;
inline constexpr std::uint8_t start_of_frame = 0xAA;

enum class FrameType : std::uint8_t { request = 0, ack = 1, message = 2 };

/// The command set in the low byte and the id in the high one, as on the wire.
enum class Command : std::uint16_t {
  announcement = 0x0000,
  handshake = 0x0100,
  device_info = 0x0200,
  heartbeat = 0x0300,
  sampling = 0x0400,
  coordinates = 0x0500,
  disconnect = 0x0600,
  abnormal_status = 0x0700,
  set_ip = 0x0800,
  reboot = 0x0A00,
  write_parameters = 0x0B00,
  set_mode = 0x0001,
  read_extrinsics = 0x0201,
  rain_and_fog = 0x0301,
  set_fan = 0x0401,
  set_return_mode = 0x0601,
  set_imu_rate = 0x0801,
  utc_time = 0x0A01
};

enum class WorkState : std::uint8_t {
  initialising = 0,
  normal = 1,
  power_saving = 2,
  standby = 3,
  error = 4
};

enum class ReturnMode : std::uint8_t { first = 0, strongest = 1, dual = 2, triple = 3 };

/// "first", "strongest", "dual" or "triple". Throws std::invalid_argument.
ReturnMode return_mode_named(const std::string& name);

constexpr int returns_of(ReturnMode mode) {
  return mode < ReturnMode::dual ? 1 : static_cast<int>(mode);
}

/// The pose that a unit keeps for its host to apply, as on the wire.
struct Extrinsics {
  float roll_deg = 0, pitch_deg = 0, yaw_deg = 0;
  std::int32_t x_mm = 0, y_mm = 0, z_mm = 0;

  bool operator==(const Extrinsics&) const = default;
};

struct ControlFrame {
  FrameType type = FrameType::request;
  std::uint16_t sequence = 0;
  Command command{};
  Bytes payload;

  bool operator==(const ControlFrame&) const = default;
};

Bytes encode(const ControlFrame& frame);

/// The frames of a datagram, which may hold several; none unless all are sound.
std::vector<ControlFrame> parse_control(ByteSpan datagram);

struct Announcement {
  std::string serial;  ///< The broadcast code: letters, in upper case, and digits.
  std::uint8_t device_type = 0;
};

/// In upper case; nothing unless it is 1 to 15 letters and digits.
std::optional<std::string> normalise_serial(std::string_view text);

std::optional<Announcement> parse_announcement(const ControlFrame& frame);
ControlFrame to_frame(const Announcement& announcement, std::uint16_t sequence);

}  // namespace lidard::gen1
