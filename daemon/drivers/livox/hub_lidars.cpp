#include "daemon/drivers/livox/hub_lidars.hpp"

#include <fmt/format.h>

namespace lidard::livox::gen1 {
namespace {

constexpr Nanos roll_call_interval = 500ms;
constexpr Nanos errand_retry = 100ms;
constexpr int tries_for_an_errand = 10;
constexpr std::uint8_t hub_slots = 9;

std::string text_of(const SerialField& field) { return serial_at(pack(field), 0).value_or(""); }

}  // namespace

void HubLidars::connected(Nanos now) {
  disconnected();
  due_ = now;
}

void HubLidars::disconnected() {
  lidars_.clear();
  errands_.clear();
  warned_.clear();
  tries_ = 0;
  due_ = never;
}

void HubLidars::want(const std::string& serial, const std::optional<Settings>& settings) {
  Lidar& lidar = lidars_.at(serial);
  if (std::exchange(lidar.wanted, settings) != settings) {
    lidar.is_configured = false;
    lidar.pose.reset();
  }
}

void HubLidars::warn_once(const std::string& serial, const std::string& text) {
  if (!std::ranges::contains(warned_, std::pair(serial, text))) {
    output_.warnings.push_back(warned_.emplace_back(serial, text));
  }
}

void HubLidars::take_list(ByteSpan answer) {
  std::map<std::string, Lidar> present;
  for (const ListedLidar& item : parse_list<ListedLidar>(answer, 1)) {
    const std::string serial = text_of(item.serial);
    if (serial.empty() || item.slot < 1 || item.slot > hub_slots || item.head < 1 ||
        item.head > 3) {
      continue;
    }
    Lidar& lidar = present[serial] = lidars_[serial];
    lidar.is_configured = lidar.is_configured && lidar.slot == item.slot;
    lidar.device_type = item.device_type;
    lidar.slot = item.slot;
    lidar.head = item.head;
    lidar.firmware = firmware_text(item.firmware);
  }
  lidars_ = std::move(present);
  std::erase_if(warned_, [&](const auto& each) { return !lidars_.contains(each.first); });
}

void HubLidars::pass_on(const Request& request, const std::string& serial) {
  for (const auto& [own, of_hub] : hub_commands) {
    if (own == request.command) {
      errands_.push_back(
          {{of_hub, pack(std::uint8_t{1}, LidarValue{to_field(serial), request.payload.at(0)}),
            request.purpose},
           serial});
    }
  }
}

void HubLidars::take_states(ByteSpan answer, Nanos now) {
  bool lacks_pose = false;
  for (const LidarState& item : parse_list<LidarState>(answer, 1)) {
    const auto found = lidars_.find(text_of(item.serial));
    if (found == lidars_.end()) {
      continue;
    }
    auto& [serial, lidar] = *found;
    const WorkState state = item.state;
    lidar.work_state = state;
    lidar.status = state == WorkState::initialising ? 0 : item.status;
    // It may have restarted, and forgotten its settings.
    lidar.is_configured = lidar.is_configured && state == WorkState::normal;
    if (!lidar.wanted || state == WorkState::initialising) {
      continue;
    }
    const Feasible feasible(*lidar.wanted, lidar.model(), true);
    for (const std::string& warning : feasible.warnings()) {
      warn_once(found->first, warning);
    }
    const WorkState wanted = feasible.settings.standby ? WorkState::standby : WorkState::normal;
    if (state != wanted && now >= lidar.mode_due) {
      pass_on({Command::set_mode, pack(wanted), "its work state"}, serial);
      lidar.mode_due = now + 2s;
    } else if (state == WorkState::normal && !std::exchange(lidar.is_configured, true)) {
      for (const Request& request : requests_for(feasible.settings, lidar.model())) {
        pass_on(request, serial);
      }
    }
    lacks_pose = lacks_pose || (feasible.settings.pose_from_unit && !lidar.pose);
  }
  if (lacks_pose) {
    errands_.push_back({{Command::hub_read_extrinsics}});
  }
}

void HubLidars::take_poses(ByteSpan answer) {
  for (const LidarPose& item : parse_list<LidarPose>(answer, 1)) {
    const auto found = lidars_.find(text_of(item.head.serial));
    const auto pose = load<Extrinsics>(item.pose, 0);
    if (found != lidars_.end() && item.head.result == 0 && pose.is_usable()) {
      found->second.pose = pose;
    }
  }
  for (const auto& [serial, lidar] : lidars_) {
    if (lidar.wanted && lidar.wanted->pose_from_unit && !lidar.pose) {
      warn_once(serial, std::string(no_stored_pose));
    }
  }
}

void HubLidars::received(const ControlFrame& frame, Nanos now) {
  if (frame.type != FrameType::ack || errands_.empty() || frame.sequence != sequence_ ||
      frame.command != errands_.front().request.command || frame.payload.empty()) {
    return;
  }
  const Errand errand = errands_.front();
  const ByteSpan answer = frame.payload[0] == 0 ? ByteSpan(frame.payload) : ByteSpan();
  if (frame.command == Command::hub_list) {
    if (!answer.empty()) {
      take_list(answer);
    }
  } else if (frame.command == Command::hub_states) {
    take_states(answer, now);
  } else if (frame.command == Command::hub_read_extrinsics) {
    take_poses(answer);
  } else if (const auto results = parse_list<LidarResult>(answer, 1);
             results.empty() || results.front().result == 1) {
    warn_once(errand.serial, fmt::format("the unit refused to set {}", errand.request.purpose));
  }
  finish_errand(now);
}

void HubLidars::finish_errand(Nanos now) {
  errands_.pop_front();
  ++sequence_;
  tries_ = 0;
  due_ = errands_.empty() ? now + roll_call_interval : now;
}

std::optional<ControlFrame> HubLidars::farewell() const {
  Bytes payload{0};
  for (const auto& [serial, lidar] : lidars_) {
    if (lidar.wanted && lidar.wanted->standby_at_stop) {
      ++payload[0];
      append(payload, to_field(serial), WorkState::standby);
    }
  }
  return payload[0] == 0
             ? std::nullopt
             : std::optional(ControlFrame{FrameType::request, 0, Command::hub_set_mode, payload});
}

HubLidars::Output HubLidars::poll(Nanos now) {
  if (now >= due_ && tries_ == tries_for_an_errand) {
    const Errand& errand = errands_.front();
    if (const auto found = lidars_.find(errand.serial); found != lidars_.end()) {
      found->second.is_configured = false;
      warn_once(errand.serial,
                fmt::format("the unit did not answer when told to set {}", errand.request.purpose));
    }
    finish_errand(now);
  }
  if (now >= due_) {
    if (errands_.empty()) {
      errands_ = {{{Command::hub_list}}, {{Command::hub_states}}};
    }
    const Request& request = errands_.front().request;
    output_.frames.push_back({FrameType::request, sequence_, request.command, request.payload});
    ++tries_;
    due_ = now + errand_retry;
  }
  return std::exchange(output_, {});
}

}  // namespace lidard::livox::gen1
