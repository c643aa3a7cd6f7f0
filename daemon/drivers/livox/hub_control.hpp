// The lists that a Gen1 Hub's commands carry.
#pragma once

#include "daemon/drivers/livox/gen1_settings.hpp"

namespace lidard::livox::gen1 {

struct [[gnu::packed]] ListedLidar {
  SerialField serial;
  std::uint8_t device_type;
  Firmware firmware;
  std::uint8_t slot, head;
};

struct [[gnu::packed]] LidarState {
  SerialField serial;
  WorkState state;
  std::uint8_t features;
  std::uint32_t status;
};

struct [[gnu::packed]] LidarValue {
  SerialField serial;
  std::uint8_t value;
};

struct [[gnu::packed]] LidarResult {
  std::uint8_t result;
  SerialField serial;
};

struct LidarPose {
  LidarResult head;
  std::array<std::uint8_t, sizeof(Extrinsics)> pose;
};

/// The items that follow the count at `offset`, as far as they are whole.
template <class Item>
std::vector<Item> parse_list(ByteSpan payload, std::size_t offset) {
  std::vector<Item> items;
  for (std::size_t at = offset + 1;
       at + sizeof(Item) <= payload.size() && items.size() < payload[offset]; at += sizeof(Item)) {
    items.push_back(load<Item>(payload, at));
  }
  return items;
}

/// Each of a LiDAR's own commands that a Hub passes on, and the Hub's command for it.
inline constexpr std::array<std::pair<Command, Command>, 5> hub_commands{
    {{Command::set_mode, Command::hub_set_mode},
     {Command::rain_and_fog, Command::hub_rain_and_fog},
     {Command::set_fan, Command::hub_set_fan},
     {Command::set_return_mode, Command::hub_set_return_mode},
     {Command::set_imu_rate, Command::hub_set_imu_rate}}};

}  // namespace lidard::livox::gen1
