// Gen1 control frames.
#pragma once

#include <optional>
#include <string>

#include "daemon/drivers/livox/label.hpp"

namespace lidard::livox::gen1 {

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
  utc_time = 0x0A01,
  hub_list = 0x0002,
  hub_set_mode = 0x0102,
  hub_read_extrinsics = 0x0402,
  hub_states = 0x0502,
  hub_applies_extrinsics = 0x0602,
  hub_rain_and_fog = 0x0702,
  hub_set_fan = 0x0902,
  hub_set_return_mode = 0x0B02,
  hub_set_imu_rate = 0x0D02
};

enum class WorkState : std::uint8_t {
  initialising = 0,
  normal = 1,
  power_saving = 2,
  standby = 3,
  error = 4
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

std::optional<Announcement> parse_announcement(const ControlFrame& frame);
ControlFrame to_frame(const Announcement& announcement, std::uint16_t sequence);

}  // namespace lidard::livox::gen1
