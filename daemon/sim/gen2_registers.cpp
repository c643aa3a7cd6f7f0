#include "daemon/sim/gen2_registers.hpp"

#include <fmt/format.h>

namespace lidard::sim {
namespace {

using gen2::Key;

constexpr Nanos motor_start_time = 300ms;

}  // namespace

Gen2Registers::Gen2Registers(const UnitPlan& plan)
    : identity_{plan.serial.substr(0, 14),
                plan.device_type.value_or(plan.model->device_type),
                {plan.address, gen2::ports_of(plan.model).commands}},
      announce_to_(plan.announce_to),
      is_hap_(gen2::is_hap(plan.model)),
      answers_discovery_(plan.answers_discovery),
      keys_{{Key::data_type, {gen2::millimetre_type}}, {Key::pattern, {0}},
            {Key::point_destination, Bytes(8)},        {Key::imu_destination, Bytes(8)},
            {Key::pose, pack(plan.stored_pose())},     {Key::imu, {1}},
            {Key::firmware, {13, 18, 2, 40}},          {Key::firmware_type, {1}}} {
  keys_[Key::own_address] = Bytes(12);
  keys_[Key::serial] = pack(to_field(identity_.serial));
  if (gen2::is_avia2(plan.model)) {
    keys_[Key::first_echo] = {0};
  } else {
    const std::string product = plan.device_type ? "" : fmt::format("DevType:{}", plan.model->name);
    keys_[Key::product].assign(product.begin(), product.end());
    keys_[Key::product].resize(64);
  }
  if (is_hap_) {
    keys_[Key::hold_points] = {0};
    keys_[Key::hap_faults] =
        pack(std::array<std::uint64_t, 4>{plan.status == 0 ? 0 : 3ULL << (plan.status % 32 * 2)});
    keys_[Key::diagnosis] = {0, 0};
  } else {
    keys_.insert({{Key::push_destination, Bytes(8)},
                  {Key::sensitivity, {0}},
                  {Key::temperature, pack(4250)},
                  {Key::faults, pack(std::array<std::uint32_t, 8>{plan.status})}});
  }
}

void Gen2Registers::power_on(Nanos now) {
  keys_[Key::state] = pack(gen2::WorkState::idle);
  keys_[Key::target_state] = pack(is_hap_ ? gen2::WorkState::idle : gen2::WorkState::sampling);
  ready_at_ = never;
  next_push_ = is_hap_ ? never : now + 1s;
  follow_target(now);
}

void Gen2Registers::follow_target(Nanos now) {
  if (keys_[Key::target_state] != pack(gen2::WorkState::sampling)) {
    keys_[Key::state] = keys_[Key::target_state];
    ready_at_ = never;
  } else if (!is_sampling() && ready_at_ == never) {
    keys_[Key::state] = pack(gen2::WorkState::motor_starting);
    ready_at_ = now + motor_start_time;
  }
}

Endpoint Gen2Registers::destination(Key key) const {
  return {load<Ipv4>(keys_.at(key), 0), load<std::uint16_t>(keys_.at(key), 4)};
}

Bytes Gen2Registers::write(ByteSpan payload, Nanos now) {
  const gen2::Keys wanted = gen2::parse_keys(payload, 4);
  for (const auto& [key, value] : wanted) {
    if (!keys_.contains(key) || key >= Key::serial) {
      return pack(gen2::unsupported_key, key);
    }
    if (value.size() != keys_[key].size()) {
      return pack(gen2::wrong_length, key);
    }
  }
  for (const auto& [key, value] : wanted) {
    keys_[key] = value;
  }
  follow_target(now);
  return pack(gen2::accepted, Key{});
}

Bytes Gen2Registers::read(ByteSpan payload) const {
  gen2::Keys found;
  for (std::size_t at = 4; at + 2 <= payload.size(); at += 2) {
    if (const auto entry = keys_.find(load<Key>(payload, at)); entry != keys_.end()) {
      found.insert(*entry);
    }
  }
  Bytes answer = pack(gen2::accepted, static_cast<std::uint16_t>(found.size()));
  gen2::append_keys(answer, found);
  return answer;
}

std::optional<Emission> Gen2Registers::receive(const Endpoint& from, ByteSpan bytes, Nanos now) {
  const std::optional<gen2::ControlFrame> request = gen2::parse_control(bytes);
  if (!request || request->is_ack || request->is_from_unit) {
    return std::nullopt;
  }
  const auto ack = [&](Bytes payload) {
    return gen2::encode({request->sequence, request->command, true, true, std::move(payload)});
  };
  switch (request->command) {
    case gen2::Command::discovery:
      if (!answers_discovery_) {
        return std::nullopt;
      }
      return Emission{Emission::Kind::discovery,
                      {announce_to_, gen2::discovery_port},
                      ack(gen2::encode_identity(identity_))};
    case gen2::Command::write_keys:
      return Emission{Emission::Kind::control, from, ack(write(request->payload, now))};
    case gen2::Command::read_keys:
      return Emission{Emission::Kind::control, from, ack(read(request->payload))};
    case gen2::Command::reboot:
    case gen2::Command::gps_time:
      return Emission{Emission::Kind::control, from, ack({gen2::accepted})};
    default:
      return Emission{Emission::Kind::control, from, ack({1})};
  }
}

std::optional<Emission> Gen2Registers::step() {
  if (ready_at_ <= next_push_) {
    ready_at_ = never;
    keys_[Key::state] = pack(gen2::WorkState::sampling);
    return std::nullopt;
  }
  next_push_ += 1s;
  return Emission{
      Emission::Kind::push, destination(Key::push_destination),
      gen2::encode({++sequence_, gen2::Command::push, false, true, gen2::encode_keys(keys_)})};
}

}  // namespace lidard::sim
