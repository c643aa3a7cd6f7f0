#include "daemon/service/gen1_fleet.hpp"

#include <fmt/core.h>

#include "daemon/net/interfaces.hpp"

namespace lidard {
namespace {

using State = gen1::Session::State;

constexpr Nanos refusal_time = 30s;
constexpr Nanos unheard_after = 3s;

}  // namespace

Gen1Fleet::Gen1Fleet(boost::asio::io_context& io, Receiver& receiver, Sensors& sensors,
                     SensorClaims& claims, Ipv4 host)
    : io_(io),
      receiver_(receiver),
      sensors_(sensors),
      claims_(claims),
      host_(host),
      sweeper_(io, [this] { sweep(); }) {
  for (UdpSocket& socket : announcement_sockets(host)) {
    listeners_.emplace_back(
        io, std::move(socket), sensors.unowned(),
        [this](Ipv4 sender, const gen1::ControlFrame& frame) { heard(sender, frame); });
  }
}

void Gen1Fleet::heard(Ipv4 sender, const gen1::ControlFrame& frame) {
  const std::optional<gen1::Announcement> unit = gen1::parse_announcement(frame);
  if (!unit) {
    sensors_.unowned()->add(Count::bad_control);
    return;
  }
  try {
    announced(sender, *unit);
    ignored_.erase(unit->serial);
  } catch (const std::runtime_error& reason) {
    if (ignored_.size() < max_sensors || ignored_.contains(unit->serial)) {
      ignored_[unit->serial] = {
          fmt::format("ignoring {} at {}: {}", unit->serial, to_string(sender), reason.what()),
          steady_now()};
    }
  }
}

/// Throws the reason if the unit is to be ignored.
void Gen1Fleet::announced(Ipv4 address, const gen1::Announcement& unit) {
  const std::optional<SensorConfig> sensor = sensors_.identify(unit.serial, address);
  if (!sensor) {
    throw std::runtime_error("it is not in the config");
  }
  if (unit.device_type == gen1::hub_device_type) {
    throw std::runtime_error("it is a Hub, which lidard does not drive");
  }
  const std::vector<InterfaceAddress> addresses = interface_addresses();
  const std::optional<Ipv4> host = host_address_for(address, host_, addresses);
  if (!host) {
    throw std::runtime_error(explain_unreachable(host_, addresses));
  }
  SensorClaims::Held claims = claims_.take_unit(unit.serial, address);
  if (Member* member = join(*sensor, unit)) {
    member->claims = std::move(claims);
    member->link->announced({address, *host});
  }
}

/// Null if the unit cannot have its name's link now.
Gen1Fleet::Member* Gen1Fleet::join(const SensorConfig& sensor, const gen1::Announcement& unit) {
  std::erase_if(refused_until_, [](const auto& each) { return each.second < steady_now(); });
  auto found = members_.find(sensor.name);
  if (found != members_.end() && found->second.link->unit().serial != unit.serial) {
    // Another unit at a listed address takes over once the first has gone.
    if (found->second.link->session().state() != State::searching) {
      return nullptr;
    }
    members_.erase(found);
    found = members_.end();
  }
  if (found == members_.end()) {
    if (members_.size() == max_sensors || refused_until_.contains(sensor.name)) {
      return nullptr;
    }
    found = members_.emplace(sensor.name, Member{make_link(sensor, unit)}).first;
  }
  return &found->second;
}

std::unique_ptr<Gen1Link> Gen1Fleet::make_link(const SensorConfig& sensor,
                                               const gen1::Announcement& unit) {
  const Model* model = find_model(unit.device_type, Generation::first);
  if (model && sensor.model && sensor.model->device_type != model->device_type) {
    throw std::runtime_error(
        fmt::format("it is a {}, and the config says {}", model->name, sensor.model->name));
  }
  if (!model && unknown_models_.size() < max_sensors &&
      unknown_models_.insert(unit.serial).second) {
    log(Severity::warning, {sensor.name, unit.serial},
        fmt::format("{} has the unknown model code {}; its timing is taken from its data",
                    unit.serial, unit.device_type));
  }
  const std::shared_ptr<Vitals> vitals = sensors_.vitals_for(sensor.name);
  const auto get_feed = [=, this](Ipv4 address) {
    std::shared_ptr<SensorFeed> feed = sensors_.admit(unit.serial, address, model, vitals);
    if (!feed) {
      refused_until_[sensor.name] = steady_now() + refusal_time;
    }
    return feed;
  };
  const auto pose_read = [this, name = sensor.name](const gen1::Extrinsics& stored) {
    sensors_.set_unit_pose(name, {stored.x_mm / 1e3, stored.y_mm / 1e3, stored.z_mm / 1e3,
                                  stored.roll_deg, stored.pitch_deg, stored.yaw_deg});
  };
  return std::make_unique<Gen1Link>(io_, receiver_,
                                    Gen1Link::Plan{.name = sensor.name,
                                                   .unit = unit,
                                                   .settings = sensor.settings,
                                                   .bind_address = host_,
                                                   .vitals = vitals,
                                                   .get_feed = get_feed,
                                                   .pose_read = pose_read,
                                                   .at_rest = [this] { sweeper_.set(0ns); }});
}

void Gen1Fleet::reconfigure() {
  refused_until_.clear();
  for (const auto& [name, member] : members_) {
    Gen1Link& link = *member.link;
    const auto sensor = sensors_.identify(link.unit().serial, link.session().route().sensor);
    // With other vitals, the name's streams have been closed, and the unit must be admitted anew.
    if (sensor && sensor->name == name && link.vitals() == sensors_.vitals_for(name)) {
      link.change(sensor->settings);
    } else {
      link.leave();
    }
  }
}

std::optional<LinkReport> Gen1Fleet::report(const std::string& name) const {
  const auto found = members_.find(name);
  return found == members_.end() ? std::nullopt : std::optional(found->second.link->report());
}

void Gen1Fleet::add_ignored_units(std::vector<Problem>& problems, Nanos now) {
  std::erase_if(ignored_,
                [&](const auto& each) { return now - each.second.heard > unheard_after; });
  for (const auto& [serial, ignored] : ignored_) {
    problems.push_back({"ignoring " + serial, Severity::warning, ignored.text});
  }
}

/// Forgets the links that have ended, or that never came to anything.
void Gen1Fleet::sweep() {
  for (auto place = members_.begin(); place != members_.end();) {
    const Gen1Link& link = *place->second.link;
    const State state = link.session().state();
    if (state == State::closed || (state == State::searching && !link.has_connected())) {
      place = members_.erase(place);
      continue;
    }
    if (state == State::searching) {
      place->second.claims.clear();
    }
    ++place;
  }
  if (left_ && members_.empty()) {
    std::exchange(left_, nullptr)();
  }
}

void Gen1Fleet::leave(std::function<void()> done) {
  left_ = std::move(done);
  listeners_.clear();
  for (const auto& [name, member] : members_) {
    member.link->leave();
  }
  sweep();
}

}  // namespace lidard
