#include "daemon/net/hub_link.hpp"

namespace lidard {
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
  roll_.connected(steady_now());
  passengers_.clear();
  with_senders([](Senders& senders) { senders.set_feeds({}); });
  return true;
}

Nanos HubLink::last_data() const {
  Nanos last = -24h;
  for (const auto& [serial, passenger] : passengers_) {
    last = passenger.seat ? std::max(last, passenger.seat->vitals->last_arrival.load()) : last;
  }
  return last;
}

bool HubLink::place(Passenger& passenger) {
  const std::optional<Seat> old = std::exchange(passenger.seat, plan_.find_seat(passenger.unit));
  const std::optional<Seat>& seat = passenger.seat;
  const bool stays =
      passenger.feed && old && seat && old->name == seat->name && old->vitals == seat->vitals;
  const std::shared_ptr<SensorFeed> before = passenger.feed;
  if (!stays) {
    passenger.pose.reset();
    passenger.feed = seat ? plan_.get_feed(passenger.unit, *seat) : nullptr;
  }
  if (!stays && seat && passenger.feed) {
    log(Severity::info, {seat->name, passenger.unit.serial},
        fmt::format("connected to {} {} in slot {} of the Hub at {}",
                    passenger.unit.model ? passenger.unit.model->name : "unit",
                    passenger.unit.serial, passenger.unit.sender.slot, to_string(address())));
  }
  roll_.want(passenger.unit.serial,
             seat && passenger.feed ? std::optional(seat->settings) : std::nullopt);
  return passenger.feed != before;
}

void HubLink::follow_roll(bool asks_again) {
  bool changed = std::erase_if(passengers_, [&](const auto& each) {
                   const bool has_gone = !roll_.lidars().contains(each.first);
                   if (has_gone && each.second.seat) {
                     log(Severity::warning, {each.second.seat->name, each.first},
                         "its Hub has lost it; check its cable");
                   }
                   return has_gone;
                 }) > 0;
  std::vector<std::pair<std::shared_ptr<SensorFeed>, const Model*>> restarted;
  for (const auto& [serial, lidar] : roll_.lidars()) {
    const UnitFacts unit{{address(), lidar.slot, lidar.head}, true, serial, lidar.model()};
    Passenger& passenger = passengers_[serial];
    const bool is_new = passenger.unit != unit;
    passenger = is_new ? Passenger{unit} : passenger;
    const bool is_seated_anew = (is_new || asks_again || !passenger.feed) && place(passenger);
    const bool is_running =
        lidar.work_state.value_or(gen1::WorkState::normal) == gen1::WorkState::normal;
    passenger.running_since = is_running ? passenger.running_since : steady_now();
    const bool has_stopped = std::exchange(passenger.was_running, is_running) && !is_running;
    if (passenger.feed && (is_seated_anew || has_stopped)) {
      restarted.emplace_back(passenger.feed, unit.model);
    }
    if (passenger.seat && std::exchange(passenger.pose, lidar.pose) != lidar.pose && lidar.pose) {
      plan_.pose_read(passenger.seat->name, *lidar.pose);
    }
    changed = changed || is_new || is_seated_anew;
  }
  if (!changed && restarted.empty()) {
    return;
  }
  Senders::Feeds feeds;
  for (const auto& [serial, passenger] : passengers_) {
    feeds[passenger.unit.sender] = passenger.feed;
  }
  with_senders([feeds, restarted](Senders& senders) {
    senders.set_feeds(feeds);
    for (const auto& [feed, model] : restarted) {
      feed->finish();
      feed->set_model(model);
    }
  });
}

void HubLink::overhear(const gen1::ControlFrame& frame, Nanos now) {
  roll_.received(frame, now);
  if (session().is_connected()) {
    follow_roll(false);
  }
}

void HubLink::reconsider() {
  if (session().is_connected()) {
    follow_roll(true);
  }
}

bool HubLink::is_useless() const {
  return session().is_connected() && !passengers_.empty() &&
         std::ranges::none_of(passengers_,
                              [](const auto& each) { return each.second.seat.has_value(); });
}

Nanos HubLink::speak(Nanos now) {
  if (session().state() == gen1::Session::State::leaving) {
    if (const std::optional<gen1::ControlFrame> frame = roll_.farewell()) {
      send(*frame);
    }
    return never;
  }
  if (!session().is_connected()) {
    roll_.disconnected();
  }
  const gen1::HubRoll::Output output = roll_.poll(now);
  for (const gen1::ControlFrame& frame : output.frames) {
    send(frame);
  }
  for (const auto& [serial, text] : output.warnings) {
    const auto found = passengers_.find(serial);
    log(Severity::warning,
        {found == passengers_.end() ? serial : found->second.seat.value_or(Seat{serial}).name,
         serial},
        text);
  }
  return roll_.next_poll();
}

std::optional<LinkReport> HubLink::report(const std::string& name) const {
  for (const auto& [serial, lidar] : roll_.lidars()) {
    const auto found = passengers_.find(serial);
    if (found == passengers_.end()) {
      continue;
    }
    const std::optional<Seat>& seat = found->second.seat;
    if (!seat || seat->name != name) {
      continue;
    }
    LinkReport report = own_report();
    report.problems = problems_of_hub(std::exchange(report.status, lidar.status));
    report.firmware = lidar.firmware;
    const Nanos quiet_since =
        std::max(seat->vitals->last_arrival.load(), found->second.running_since);
    report.answers_without_data = report.answers_without_data && steady_now() - quiet_since > 2s;
    if (lidar.work_state == gen1::WorkState::error) {
      report.state = SensorState::error;
    } else if (!found->second.was_running) {
      report.state = seat->settings.standby && lidar.work_state == gen1::WorkState::standby
                         ? SensorState::standby
                         : SensorState::waking;
    }
    return report;
  }
  return std::nullopt;
}

}  // namespace lidard
