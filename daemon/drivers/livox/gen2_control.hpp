// Gen2 control frames, and the keys that they carry.
#pragma once

#include <map>

#include "daemon/base/address.hpp"
#include "daemon/drivers/livox/models.hpp"

namespace lidard::livox::gen2 {

inline constexpr std::uint16_t discovery_port = 56000;

enum class Command : std::uint16_t {
  discovery = 0x0000,
  write_keys = 0x0100,
  read_keys = 0x0101,
  push = 0x0102,
  reboot = 0x0200,
  gps_time = 0x0202
};

enum class Key : std::uint16_t {
  data_type = 0x0000,
  pattern = 0x0001,
  hold_points = 0x0003,
  own_address = 0x0004,
  push_destination = 0x0005,
  point_destination = 0x0006,
  imu_destination = 0x0007,
  pose = 0x0012,
  sensitivity = 0x0018,
  target_state = 0x001A,
  imu = 0x001C,
  first_echo = 0x0024,
  serial = 0x8000,
  product = 0x8001,
  firmware = 0x8002,
  state = 0x8006,
  temperature = 0x8007,
  hap_faults = 0x800D,
  diagnosis = 0x800E,
  firmware_type = 0x8010,
  faults = 0x8011
};

enum class WorkState : std::uint8_t {
  sampling = 1,
  idle = 2,
  error = 4,
  self_check = 5,
  motor_starting = 6,
  upgrading = 8,
  ready = 9
};

enum Result : std::uint8_t {
  accepted = 0x00,
  not_now = 0x02,
  unsupported_key = 0x20,
  needs_reboot = 0x21,
  wrong_length = 0x23
};

using Keys = std::map<Key, Bytes>;

struct ControlFrame {
  std::uint32_t sequence = 0;
  Command command{};
  bool is_ack = false;
  bool is_from_unit = false;
  Bytes payload;

  bool operator==(const ControlFrame&) const = default;
};

Bytes encode(const ControlFrame& frame);
std::optional<ControlFrame> parse_control(ByteSpan datagram);

/// The payload of a write or a push.
Bytes encode_keys(const Keys& keys);
void append_keys(Bytes& bytes, const Keys& keys);
Bytes encode_read(const std::vector<Key>& keys);

/// The entries from `offset` on, as far as they are whole.
Keys parse_keys(ByteSpan payload, std::size_t offset);

/// Nothing if the key is absent or too short.
template <class Value>
std::optional<Value> value_of(const Keys& keys, Key key) {
  const auto found = keys.find(key);
  return found != keys.end() && found->second.size() >= sizeof(Value)
             ? std::optional(load<Value>(found->second, 0))
             : std::nullopt;
}

/// A unit's answer to a discovery.
struct Identity {
  std::string serial;
  std::uint8_t device_type = 0;
  Endpoint commands;
};

std::optional<Identity> parse_identity(const ControlFrame& frame);
Bytes encode_identity(const Identity& identity);

inline constexpr std::array identity_keys{Key::serial, Key::product, Key::firmware};

/// From the answer to a read of those keys, which needs no broadcast either way.
/// The type is 0 if the answer does not tell it.
std::optional<Identity> parse_read_identity(const ControlFrame& frame, const Endpoint& from);

/// A unit's own, which are fixed.
struct UnitPorts {
  std::uint16_t commands, push, points, imu;
};

inline bool is_hap(const LivoxModel* model) { return model != nullptr && model->name == "HAP"; }

inline bool is_avia2(const LivoxModel* model) {
  return model != nullptr && model->name == "Avia 2";
}

inline UnitPorts ports_of(const LivoxModel* model) {
  return is_hap(model) ? UnitPorts{56000, 56000, 57000, 58000}
                       : UnitPorts{56100, 56200, 56300, 56400};
}

/// Where the vendor's software expects what a unit sends from one of its ports.
inline std::uint16_t usual_host_port(const LivoxModel* model, std::uint16_t unit_port) {
  return static_cast<std::uint16_t>(unit_port + (is_hap(model) ? 0 : 1));
}

}  // namespace lidard::livox::gen2
