#include "daemon/sim/unit.hpp"

#include <algorithm>

namespace lidard::sim {
namespace {

using gen1::Command;
using gen1::WorkState;

constexpr Nanos host_silence_limit = 3s;
constexpr Nanos imu_period = 5ms;
constexpr Nanos gen2_imu_jitter = 800us;  // Either way, as measured on a Mid-360.
constexpr Nanos gen2_boot_time = 7500ms;
constexpr Nanos uptime_at_start = 20s;
// As measured on a Tele-15 and a Horizon: stamps run a little fast, and wander a few microseconds
// about a straight line.
constexpr double real_pace = 0.9984;
constexpr double wander_step_s = 0.53e-6;
constexpr double wander_pull = 0.012;

constexpr std::uint8_t accepted = 0;
constexpr std::uint8_t refused = 1;
constexpr std::uint8_t switching = 2;

std::uint32_t sync_bits(gen1::StampType type) {
  constexpr std::uint32_t pps_present = 1U << 9U;
  constexpr std::uint32_t ptp_present = 1U << 13U;
  switch (type) {
    case gen1::stamp_ptp:
      return ptp_present | 1U << 14U;
    case gen1::stamp_gps:
      return pps_present | 2U << 14U;
    case gen1::stamp_pps:
      return pps_present | 3U << 14U;
    default:
      return 0;
  }
}

}  // namespace

Unit::Unit(UnitPlan plan)
    : plan_(std::move(plan)),
      scanner_(*plan_.model, plan_.optics, plan_.seed),
      random_(plan_.seed),
      imu_random_(plan_.seed),
      work_state_(plan_.work_state) {
  std::ranges::sort(plan_.power_cuts, {}, &Event::at);
  if (plan_.model->generation == Generation::second && !plan_.send_to) {
    gen2_.emplace(plan_).power_on(0ns);
  }
  power_on(0ns);
}

void Unit::power_on(Nanos now) {
  powered_at_ = now;
  requests_.clear();
  return_mode_ = plan_.return_mode;
  spherical_ = plan_.spherical;
  imu_ = plan_.send_to && plan_.model->has(Feature::imu);
  drop_host(now);
  if (plan_.send_to) {
    host_ = {*plan_.send_to, *plan_.send_to, *plan_.send_to};
    next_announcement_ = never;
    set_sampling(true, now);
  }
  if (gen2_) {
    next_announcement_ = never;
  }
}

void Unit::restart(Nanos now, Nanos off_for) {
  work_state_ = WorkState::normal;
  power_on(now + off_for);
  if (gen2_) {
    gen2_->restart(now, now + off_for + gen2_boot_time);
  }
}

void Unit::follow(const Gen2Registers& registers, Nanos now) {
  using gen2::Key;
  host_ = {registers.destination(Key::point_destination),
           {},
           registers.destination(Key::imu_destination)};
  imu_ = registers.value(Key::imu) != 0;
  spherical_ = registers.value(Key::data_type) == gen2::spherical_type;
  plan_.in_centimetres = registers.value(Key::data_type) == gen2::centimetre_type;
  if (plan_.model->max_returns > 1) {
    return_mode_ =
        registers.value(Key::data_type) == gen2::dual_type ? ReturnMode::dual : ReturnMode::first;
  }
  set_sampling(registers.is_sampling() && host_->data.port != 0, now);
}

void Unit::drop_host(Nanos now) {
  host_.reset();
  set_sampling(false, now);
  host_timeout_ = never;
  next_warning_ = never;
  next_announcement_ = now;
}

void Unit::set_sampling(bool on, Nanos now) {
  if (on != is_sampling()) {
    first_firing_ = now;
    next_points_ = on ? now + scanner_.duration(data_type()) : never;
    next_imu_ = on ? now + imu_period - (now + plan_.head_start) % imu_period : never;
  }
}

std::uint8_t Unit::data_type() const {
  constexpr std::array<std::uint8_t, 3> by_returns{2, 4, 7};
  const std::uint8_t cartesian =
      plan_.model->max_returns == 1 && plan_.model->generation == Generation::first
          ? 0
          : by_returns.at(returns_of(return_mode_) - 1);
  return static_cast<std::uint8_t>(cartesian + (spherical_ ? 1 : 0));
}

DataHeader Unit::header_at(Nanos time) const {
  const ClockPlan& clock = plan_.clock;
  Nanos stamp = clock.type == gen1::stamp_unsynced
                    ? uptime_at_start + plan_.head_start + time - powered_at_
                    : clock.utc_at_start + clock.offset + time;
  stamp += from_seconds(to_seconds(time - powered_at_) * clock.drift_ppm * 1e-6);
  for (const Event& step : clock.steps) {
    stamp += time >= step.at ? step.length : 0ns;
  }
  return {.slot = plan_.slot,
          .id = plan_.head(),
          .status = plan_.status | sync_bits(clock.type),
          .stamp_type = clock.type,
          .data_type = data_type(),
          .stamp = stamp,
          .in_centimetres = plan_.in_centimetres};
}

/// With a PPS wire, the told time becomes that of the last pulse, and stamps become dates.
Bytes Unit::take_utc(ByteSpan payload, Nanos now) {
  ClockPlan& clock = plan_.clock;
  const std::optional<Nanos> told =
      payload.size() == 8 ? gen1::decode_utc(load<std::uint64_t>(payload, 0)) : std::nullopt;
  if (told && (clock.type == gen1::stamp_pps || clock.type == gen1::stamp_gps)) {
    clock.offset += *told - std::chrono::floor<std::chrono::seconds>(header_at(now).stamp);
    clock.type = gen1::stamp_gps;
  }
  return {told ? accepted : refused};
}

bool Unit::supports(Command command) const {
  switch (command) {
    case Command::set_return_mode:
      return plan_.model->max_returns > 1;
    case Command::set_imu_rate:
      return plan_.model->has(Feature::imu);
    case Command::rain_and_fog:
      return plan_.model->has(Feature::rain_and_fog);
    case Command::set_fan:
      return plan_.model->has(Feature::fan);
    case Command::write_parameters:
      return plan_.model->has(Feature::sensitivity);
    default:
      return true;
  }
}

Bytes Unit::shake_hands(ByteSpan payload, const Endpoint& from, Nanos now) {
  if (payload.size() < 8 || (host_ && host_->command.address != from.address)) {
    return {refused};
  }
  const auto port_at = [&](std::size_t at) {
    return Endpoint{load<Ipv4>(payload, 0), load<std::uint16_t>(payload, at)};
  };
  drop_host(now);
  host_ = {port_at(4), port_at(6), port_at(payload.size() >= 10 ? 8 : 4)};
  host_timeout_ = now + host_silence_limit;
  next_announcement_ = never;
  next_warning_ = plan_.status >> 30U != 0 ? now : never;
  return {accepted};
}

Bytes Unit::set_mode(WorkState wanted, Nanos now) {
  if (wanted < WorkState::normal || wanted > WorkState::standby) {
    return {refused};
  }
  if (wanted != WorkState::normal) {
    set_sampling(false, now);
    work_state_ = wanted;
    awake_at_ = never;
  } else if (work_state_ == WorkState::standby || work_state_ == WorkState::power_saving) {
    awake_at_ = now + (work_state_ == WorkState::standby ? 900ms : 9700ms);
    work_state_ = WorkState::initialising;
  }
  return {work_state_ == wanted ? accepted : switching};
}

std::optional<Bytes> Unit::answer(const gen1::ControlFrame& request, const Endpoint& from,
                                  Nanos now) {
  if (request.command == Command::handshake) {
    return shake_hands(request.payload, from, now);
  }
  if (!host_ || from.address != host_->command.address) {
    return std::nullopt;
  }
  const std::uint8_t value = request.payload.empty() ? 0 : request.payload[0];
  if (!supports(request.command)) {
    return Bytes{refused};
  }
  switch (request.command) {
    case Command::device_info:
      return Bytes{accepted, 11, 8, 0, 6};
    case Command::heartbeat:
      host_timeout_ = now + host_silence_limit;
      return pack(accepted, work_state_, std::uint8_t{0},
                  work_state_ == WorkState::initialising ? 50U : header_at(now).status);
    case Command::sampling:
      if (value != 0 && work_state_ != WorkState::normal) {
        return Bytes{refused};
      }
      set_sampling(value != 0, now);
      break;
    case Command::coordinates:
      spherical_ = value != 0;
      break;
    case Command::disconnect:
      drop_host(now);
      break;
    case Command::set_mode:
      return set_mode(static_cast<WorkState>(value), now);
    case Command::set_return_mode:
      if (value > plan_.model->max_returns) {
        return Bytes{refused};
      }
      return_mode_ = static_cast<ReturnMode>(value);
      break;
    case Command::set_imu_rate:
      imu_ = value != 0;
      break;
    case Command::write_parameters:
      return Bytes{accepted, 0, 0, 0};
    case Command::read_extrinsics:
      return pack(accepted, plan_.stored_pose());
    case Command::rain_and_fog:
    case Command::set_fan:
    case Command::set_ip:
      break;
    case Command::reboot:
      drop_host(now);
      break;
    case Command::utc_time:
      return take_utc(request.payload, now);
    default:
      return Bytes{refused};
  }
  return Bytes{accepted};
}

std::vector<Emission> Unit::receive(const Endpoint& from, ByteSpan bytes, Nanos now) {
  std::vector<Emission> acks;
  if (now < powered_at_ || plan_.send_to) {
    return acks;
  }
  if (gen2_) {
    Gen2Registers& registers = *gen2_;
    if (std::optional<Emission> ack = registers.receive(from, bytes, now)) {
      acks.push_back(std::move(*ack));
    }
    if (const auto request = gen2::parse_control(bytes);
        request && request->command == gen2::Command::gps_time && request->payload.size() == 9) {
      take_utc(pack(gen1::encode_utc(Nanos(load<std::int64_t>(request->payload, 1)))), now);
    } else if (request && request->command == gen2::Command::reboot && !acks.empty()) {
      restart(now, 0ns);
    }
    follow(registers, now);
    return acks;
  }
  for (gen1::ControlFrame& frame : gen1::parse_control(bytes)) {
    if (std::ranges::contains(plan_.silent_commands, frame.command)) {
      continue;
    }
    if (std::optional<Bytes> payload = answer(frame, from, now)) {
      if (payload->front() != refused) {
        requests_[frame.command] = frame.payload;
      }
      frame.type = gen1::FrameType::ack;
      frame.payload = std::move(*payload);
      acks.push_back({Emission::Kind::control,
                      host_ && host_->command.address == from.address ? host_->command : from,
                      gen1::encode(frame)});
    }
  }
  return acks;
}

Nanos Unit::next_due() const {
  const Nanos next_cut =
      cuts_done_ < plan_.power_cuts.size() ? plan_.power_cuts[cuts_done_].at : never;
  return std::min({next_points_, next_imu_, next_announcement_, next_warning_, awake_at_,
                   host_timeout_, next_cut, gen2_ ? gen2_->next_due() : never});
}

Emission Unit::make_points(const Host& host) {
  const DataHeader header = header_at(first_firing_);
  Bytes bytes = scanner_.points(header, first_firing_);
  if (plan_.edit_points) {
    plan_.edit_points(bytes);
  }
  const double jitter_s =
      std::normal_distribution(-wander_s_ * wander_pull, wander_step_s)(random_);
  wander_s_ += jitter_s;
  first_firing_ += from_seconds(to_seconds(scanner_.duration(header.data_type)) *
                                    (gen2::is_avia2(plan_.model) ? 1 : real_pace) +
                                jitter_s);
  next_points_ = first_firing_ + scanner_.duration(header.data_type);
  return {Emission::Kind::points, host.data, std::move(bytes)};
}

std::optional<Emission> Unit::make_imu(const Host& host, Nanos now) {
  next_imu_ += imu_period;
  if (plan_.model->generation == Generation::second) {
    next_imu_ += Nanos(std::uniform_int_distribution(-gen2_imu_jitter.count(),
                                                     gen2_imu_jitter.count())(imu_random_));
  }
  DataHeader header = header_at(now);
  for (const Event& step : plan_.clock.imu_steps) {
    header.stamp += now >= step.at ? step.length : 0ns;
  }
  return imu_ ? std::optional(Emission{Emission::Kind::imu, host.imu, scanner_.imu(header)})
              : std::nullopt;
}

Emission Unit::make_message(const Endpoint& to, gen1::ControlFrame frame) {
  frame.sequence = sequence_++;
  return {Emission::Kind::control, to, gen1::encode(frame)};
}

std::optional<Emission> Unit::step() {
  const Nanos now = next_due();
  if (gen2_ && now == gen2_->next_due()) {
    std::optional<Emission> push = gen2_->step();
    follow(*gen2_, now);
    return push;
  }
  if (host_ && now == next_points_) {
    return make_points(*host_);
  }
  if (host_ && now == next_imu_) {
    return make_imu(*host_, now);
  }
  if (host_ && now == next_warning_) {
    next_warning_ += 100ms;
    return make_message(host_->command, {gen1::FrameType::message, 0, Command::abnormal_status,
                                         pack(header_at(now).status)});
  }
  if (now == next_announcement_) {
    next_announcement_ += 1s;
    const gen1::Announcement self{plan_.serial,
                                  plan_.device_type.value_or(plan_.model->device_type)};
    return make_message({plan_.announce_to, gen1::announcement_port}, gen1::to_frame(self, 0));
  }
  if (now == awake_at_) {
    awake_at_ = never;
    work_state_ = WorkState::normal;
  } else if (now == host_timeout_) {
    drop_host(now);
  } else {
    restart(now, plan_.power_cuts.at(cuts_done_++).length);
  }
  return std::nullopt;
}

}  // namespace lidard::sim
