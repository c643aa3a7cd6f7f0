#include "daemon/sim/hub.hpp"

#include "daemon/drivers/livox/hub_control.hpp"

namespace lidard::sim {

Hub::Hub(const UnitPlan& plan) : serial_(plan.serial), plans_(*plan.lidars) {
  for (UnitPlan& lidar : plans_) {
    lidar.clock.utc_at_start = plan.clock.utc_at_start;
    lidars_.emplace_back(lidar);
  }
}

Bytes Hub::tell(std::size_t lidar, gen1::Command command, const Bytes& payload) {
  const std::vector<Emission> acks = lidars_.at(lidar).receive(
      asker_, gen1::encode({gen1::FrameType::request, 0, command, payload}), now_);
  if (acks.empty()) {
    return {};
  }
  host_ = acks.front().to;
  return gen1::parse_control(acks.front().bytes).at(0).payload;
}

Bytes Hub::answer_for_each(gen1::Command command) {
  Bytes answer{0, static_cast<std::uint8_t>(lidars_.size())};
  for (std::size_t i = 0; i < lidars_.size(); ++i) {
    const UnitPlan& lidar = plans_[i];
    const SerialField serial = to_field(lidar.serial);
    if (command == gen1::Command::hub_list) {
      append(answer,
             gen1::ListedLidar{
                 serial, lidar.model->device_type, {11, 8, 0, 6}, lidar.slot, lidar.head()});
    } else if (command == gen1::Command::hub_states) {
      append(answer, gen1::LidarState{serial, lidars_[i].work_state(), 0, lidar.status});
    } else {
      append(answer, gen1::LidarResult{0, serial}, lidar.stored_pose());
    }
  }
  return answer;
}

Bytes Hub::pass_on(gen1::Command command, ByteSpan items) {
  Bytes answer{0, 0};
  for (const gen1::LidarValue& item : gen1::parse_list<gen1::LidarValue>(items, 0)) {
    const auto found =
        std::ranges::find(plans_, serial_at(pack(item.serial), 0), &UnitPlan::serial);
    const Bytes result =
        found == plans_.end() ? Bytes() : tell(found - plans_.begin(), command, {item.value});
    ++answer[1];
    append(answer, gen1::LidarResult{result.empty() ? std::uint8_t{1} : result[0], item.serial});
  }
  return answer;
}

Bytes Hub::answer(const gen1::ControlFrame& request) {
  using enum gen1::Command;
  for (const auto& [own, of_hub] : gen1::hub_commands) {
    if (request.command == of_hub) {
      return pass_on(own, request.payload);
    }
  }
  if (request.command == hub_list || request.command == hub_states ||
      request.command == hub_read_extrinsics) {
    return answer_for_each(request.command);
  }
  if (request.command == hub_applies_extrinsics) {
    return {request.payload == Bytes{0} ? std::uint8_t{0} : std::uint8_t{1}};
  }
  if ((static_cast<unsigned>(request.command) & 0xFFU) != 0) {
    return {1};
  }
  is_sampling_ = request.command == sampling ? request.payload == Bytes{1}
                                             : is_sampling_ && request.command != handshake;
  Bytes last;
  for (std::size_t i = 0; i < lidars_.size(); ++i) {
    last = tell(i, request.command, request.payload);
  }
  if (request.command == heartbeat) {
    return pack(std::uint8_t{0}, gen1::WorkState::normal, std::uint8_t{0}, 0U);
  }
  return request.command == sampling ? Bytes{0} : last;
}

std::vector<Emission> Hub::receive(const Endpoint& from, ByteSpan bytes, Nanos now) {
  std::vector<Emission> acks;
  asker_ = from;
  now_ = now;
  for (gen1::ControlFrame& frame : gen1::parse_control(bytes)) {
    if (frame.command != gen1::Command::handshake &&
        tell(0, gen1::Command::device_info, {}).empty()) {
      continue;
    }
    frame.payload = answer(frame);
    frame.type = gen1::FrameType::ack;
    if (!frame.payload.empty()) {
      acks.push_back({Emission::Kind::control, host_.value_or(from), gen1::encode(frame)});
    }
    // One that has woken since joins in.
    for (std::size_t i = 0; is_sampling_ && i < lidars_.size(); ++i) {
      tell(i, gen1::Command::sampling, {1});
    }
  }
  return acks;
}

Nanos Hub::next_due() const {
  return std::ranges::min_element(lidars_, {}, &Unit::next_due)->next_due();
}

std::optional<Emission> Hub::step() {
  const auto next = std::ranges::min_element(lidars_, {}, &Unit::next_due);
  std::optional<Emission> emission = next->step();
  if (!emission || emission->kind != Emission::Kind::control) {
    return emission;
  }
  // The Hub announces itself when its first LiDAR would.
  if (next != lidars_.begin() || emission->to.port != gen1::announcement_port) {
    return std::nullopt;
  }
  emission->bytes = gen1::encode(gen1::to_frame({serial_, gen1::hub_model.device_type}, 0));
  return emission;
}

}  // namespace lidard::sim
