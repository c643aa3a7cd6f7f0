#include "daemon/sim/gen2_registers.hpp"

#include <fmt/format.h>

namespace lidard::sim {
namespace {

using gen2::Key;

using Gen2State = gen2::WorkState;

constexpr Nanos quick_motor_start = 300ms;  // A real one takes seconds, which tests need not wait.
constexpr Nanos motor_start_after_restart = 4700ms;
constexpr Nanos time_in_ready = 20ms;
constexpr std::uint32_t no_gps_message = 0x04070002;

/// A real Mid-360S calls itself a Mid-360.
std::string product_of(const UnitPlan& plan) {
  const std::string_view name = plan.model->name == "Mid-360S" ? "Mid-360" : plan.model->name;
  return plan.device_type ? "" : fmt::format("DevType:{}", name);
}

}  // namespace

Gen2Registers::Gen2Registers(const UnitPlan& plan)
    : identity_{plan.serial.substr(0, 14),
                plan.device_type.value_or(plan.model->device_type),
                {plan.address, gen2::ports_of(plan.model).commands}},
      announce_to_(plan.announce_to),
      is_hap_(gen2::is_hap(plan.model)),
      answers_discovery_(plan.answers_discovery),
      starts_idle_(is_hap_ || plan.work_state != gen1::WorkState::normal),
      motor_start_time_(quick_motor_start),
      keys_{{Key::data_type, {gen2::millimetre_type}}, {Key::pattern, {0}},
            {Key::pose, pack(plan.stored_pose())},     {Key::imu, {1}},
            {Key::firmware, {13, 18, 2, 40}},          {Key::firmware_type, {1}}} {
  // From the factory it broadcasts. On loopback, that is to the host that it announces itself to.
  const auto usual = [&](std::uint16_t port) {
    return pack(plan.announce_to, gen2::usual_host_port(plan.model, port), port);
  };
  const gen2::UnitPorts ports = gen2::ports_of(plan.model);
  keys_[Key::point_destination] = usual(ports.points);
  keys_[Key::imu_destination] = usual(ports.imu);
  if (plan.model->name == "Mid-360S") {
    keys_[Key::firmware] = {35, 1, 1, 8};
  }
  keys_[Key::own_address] = Bytes(12);
  keys_[Key::serial] = pack(to_field(identity_.serial));
  if (gen2::is_avia2(plan.model)) {
    keys_[Key::first_echo] = {0};
  } else {
    const std::string product = product_of(plan);
    keys_[Key::product].assign(product.begin(), product.end());
    keys_[Key::product].resize(64);
  }
  if (is_hap_) {
    keys_[Key::hold_points] = {0};
    keys_[Key::hap_faults] =
        pack(std::array<std::uint64_t, 4>{plan.status == 0 ? 0 : 3ULL << (plan.status % 32 * 2)});
    keys_[Key::diagnosis] = {0, 0};
  } else {
    const bool has_wire = plan.clock.type == gen1::stamp_gps;
    keys_.insert({{Key::push_destination, usual(ports.push)},
                  {Key::sensitivity, {0}},
                  {Key::temperature, pack(4250)},
                  {Key::faults, pack(std::array<std::uint32_t, 8>{
                                    plan.status, has_wire ? 0 : no_gps_message})}});
  }
}

void Gen2Registers::power_on(Nanos now) {
  keys_[Key::target_state] =
      pack(std::exchange(starts_idle_, is_hap_) ? Gen2State::idle : Gen2State::sampling);
  enter(Gen2State::idle, now);
  follow_target(now);
}

void Gen2Registers::restart(Nanos now, Nanos back_at) {
  enter(Gen2State::error, now, back_at - now);
  silent_until_ = back_at;
  motor_start_time_ = is_hap_ ? quick_motor_start : motor_start_after_restart;
}

/// Each change is pushed at once.
void Gen2Registers::enter(Gen2State state, Nanos now, Nanos length) {
  keys_[Key::state] = pack(state);
  next_state_at_ = length == never ? never : now + length;
  next_push_ = is_hap_ ? never : now;
}

void Gen2Registers::follow_target(Nanos now) {
  const auto target = load<Gen2State>(keys_[Key::target_state], 0);
  if (target != Gen2State::sampling && target != state()) {
    enter(target, now);
  } else if (target != state() && next_state_at_ == never) {
    enter(Gen2State::motor_starting, now, std::exchange(motor_start_time_, quick_motor_start));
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
  writes_ += wanted.size();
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
  if (!request || request->is_ack || request->is_from_unit || now < silent_until_) {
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
  const Nanos now = next_due();
  if (now < next_push_) {
    if (state() == Gen2State::error) {
      power_on(now);
    } else if (state() == Gen2State::motor_starting && !is_hap_) {
      enter(Gen2State::ready, now, time_in_ready);
    } else {
      enter(Gen2State::sampling, now);
    }
    return std::nullopt;
  }
  next_push_ = state() == Gen2State::error ? never : now + 1s;
  return Emission{
      Emission::Kind::push, destination(Key::push_destination),
      gen2::encode({++sequence_, gen2::Command::push, false, true, gen2::encode_keys(keys_)})};
}

}  // namespace lidard::sim
