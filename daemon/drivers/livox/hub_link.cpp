#include "daemon/drivers/livox/hub_link.hpp"

namespace lidard::livox {
namespace {

std::vector<Problem> problems_of_hub(std::uint32_t status) {
  std::vector<Problem> problems;
  const auto report = [&](bool is_present, const char* name, Severity severity, const char* text) {
    if (is_present) {
      problems.push_back({name, severity, text});
    }
  };
  report((status & 3U) == 3, "Hub sync fault", Severity::warning,
         "its Hub's time sync has failed; check the PTP master or the GPS signal");
  report((status >> 2U & 3U) != 0, "Hub temperature", Severity::warning,
         "its Hub is too hot or too cold; check the cooling");
  report((status >> 5U & 1U) != 0, "Hub link", Severity::warning,
         "its Hub has a poor link to a LiDAR; check their cables");
  report((status >> 6U & 1U) != 0, "Hub firmware", Severity::error,
         "its Hub's firmware is damaged; flash it with Livox Viewer");
  report(status >> 30U == 2, "Hub error", Severity::error,
         "its Hub's overall state is error; power-cycle it");
  return problems;
}

}  // namespace

bool HubLink::attach_feed() {
  on_hub_.connected(steady_now());
  attached_.clear();
  with_senders([](Senders& senders) { senders.set_feeds({}); });
  return true;
}

Nanos HubLink::last_data() const {
  Nanos last = -24h;
  for (const auto& [serial, attached] : attached_) {
    last = attached.binding ? std::max(last, attached.binding->vitals->last_arrival.load()) : last;
  }
  return last;
}

bool HubLink::place(Attached& attached) {
  const std::optional<SensorBinding> old =
      std::exchange(attached.binding, plan_.find_binding(attached.unit));
  const std::optional<SensorBinding>& binding = attached.binding;
  const bool stays = attached.feed && old && binding && old->name == binding->name &&
                     old->vitals == binding->vitals;
  const std::shared_ptr<SensorFeed> before = attached.feed;
  if (!stays) {
    attached.pose.reset();
    attached.feed = binding ? plan_.get_feed(attached.unit, *binding) : nullptr;
  }
  if (!stays && binding && attached.feed) {
    log(Severity::info, {binding->name, attached.unit.serial},
        fmt::format("connected to {} {} in slot {} of the Hub at {}",
                    attached.unit.model ? attached.unit.model->name : "unit", attached.unit.serial,
                    attached.unit.sender.slot, to_string(address())));
  }
  on_hub_.want(attached.unit.serial,
               binding && attached.feed ? std::optional(binding->settings) : std::nullopt);
  return attached.feed != before;
}

void HubLink::follow_lidars(bool asks_again) {
  bool changed = std::erase_if(attached_, [&](const auto& each) {
                   const bool has_gone = !on_hub_.lidars().contains(each.first);
                   if (has_gone && each.second.binding) {
                     log(Severity::warning, {each.second.binding->name, each.first},
                         "its Hub has lost it; check its cable");
                   }
                   return has_gone;
                 }) > 0;
  std::vector<std::shared_ptr<SensorFeed>> restarted;
  for (const auto& [serial, lidar] : on_hub_.lidars()) {
    const UnitFacts unit{{address(), lidar.slot, lidar.head}, true, serial, lidar.model()};
    Attached& attached = attached_[serial];
    const bool is_new = attached.unit != unit;
    attached = is_new ? Attached{unit} : attached;
    const bool is_bound_anew = (is_new || asks_again || !attached.feed) && place(attached);
    const bool is_running =
        lidar.work_state.value_or(gen1::WorkState::normal) == gen1::WorkState::normal;
    attached.running_since = is_running ? attached.running_since : steady_now();
    const bool has_stopped = std::exchange(attached.was_running, is_running) && !is_running;
    if (attached.feed && (is_bound_anew || has_stopped)) {
      restarted.push_back(attached.feed);
    }
    if (attached.binding && std::exchange(attached.pose, lidar.pose) != lidar.pose && lidar.pose) {
      plan_.pose_read(attached.binding->name, *lidar.pose);
    }
    changed = changed || is_new || is_bound_anew;
  }
  if (!changed && restarted.empty()) {
    return;
  }
  Senders::Feeds feeds;
  for (const auto& [serial, attached] : attached_) {
    feeds[attached.unit.sender] = attached.feed;
  }
  with_senders([feeds, restarted](Senders& senders) {
    senders.set_feeds(feeds);
    for (const std::shared_ptr<SensorFeed>& feed : restarted) {
      restart(*feed);
    }
  });
}

void HubLink::overhear(const gen1::ControlFrame& frame, Nanos now) {
  on_hub_.received(frame, now);
  if (session().is_connected()) {
    follow_lidars(false);
  }
}

void HubLink::reconsider() {
  if (session().is_connected()) {
    follow_lidars(true);
  }
}

bool HubLink::is_useless() const {
  return session().is_connected() && !attached_.empty() &&
         std::ranges::none_of(attached_,
                              [](const auto& each) { return each.second.binding.has_value(); });
}

Nanos HubLink::speak(Nanos now) {
  if (session().state() == gen1::Session::State::leaving) {
    if (const std::optional<gen1::ControlFrame> frame = on_hub_.farewell()) {
      send(*frame);
    }
    return never;
  }
  if (!session().is_connected()) {
    on_hub_.disconnected();
  }
  const gen1::HubLidars::Output output = on_hub_.poll(now);
  for (const gen1::ControlFrame& frame : output.frames) {
    send(frame);
  }
  for (const auto& [serial, text] : output.warnings) {
    const auto found = attached_.find(serial);
    log(Severity::warning,
        {found == attached_.end() ? serial
                                  : found->second.binding.value_or(SensorBinding{serial}).name,
         serial},
        text);
  }
  return on_hub_.next_poll();
}

std::optional<LinkReport> HubLink::report(const std::string& name) const {
  for (const auto& [serial, lidar] : on_hub_.lidars()) {
    const auto found = attached_.find(serial);
    if (found == attached_.end()) {
      continue;
    }
    const std::optional<SensorBinding>& binding = found->second.binding;
    if (!binding || binding->name != name) {
      continue;
    }
    LinkReport report = own_report();
    report.problems = problems_of_hub(std::exchange(report.status, lidar.status));
    report.firmware = lidar.firmware;
    const Nanos quiet_since =
        std::max(binding->vitals->last_arrival.load(), found->second.running_since);
    report.answers_without_data = report.answers_without_data && steady_now() - quiet_since > 2s;
    if (lidar.work_state == gen1::WorkState::error) {
      report.state = SensorState::error;
    } else if (!found->second.was_running) {
      report.state = binding->settings.standby && lidar.work_state == gen1::WorkState::standby
                         ? SensorState::standby
                         : SensorState::waking;
    }
    return report;
  }
  return std::nullopt;
}

}  // namespace lidard::livox
