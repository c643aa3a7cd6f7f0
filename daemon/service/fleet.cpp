#include "daemon/service/fleet.hpp"

#include <fmt/core.h>

#include "daemon/net/gen1_link.hpp"
#include "daemon/net/gen2_link.hpp"
#include "daemon/net/interfaces.hpp"

namespace lidard {
namespace {

constexpr Nanos refusal_time = 30s;
constexpr Nanos unheard_after = 3s;
constexpr Nanos seeking_interval = 500ms;

/// A Gen2 unit is taken from whichever host has it, so the config must mean that very unit.
bool may_be_gen2(const SensorConfig& sensor) {
  return sensor.model ? sensor.model->generation == Generation::second
                      : !sensor.serial.empty() || sensor.address;
}

}  // namespace

Fleet::Fleet(boost::asio::io_context& io, Receiver& receiver, Sensors& sensors,
             SensorClaims& claims, Ipv4 host)
    : io_(io),
      receiver_(receiver),
      sensors_(sensors),
      claims_(claims),
      host_(host),
      seeker_(io, [this] { seek_gen2(); }),
      sweeper_(io, [this] { sweep(); }) {
  for (UdpSocket& socket : broadcast_sockets(host, gen1::announcement_port)) {
    listeners_.emplace_back(
        io, std::move(socket), sensors.unowned(),
        [this](Ipv4 sender, const gen1::ControlFrame& frame) {
          if (const std::optional<gen1::Announcement> unit = gen1::parse_announcement(frame)) {
            heard(
                {Generation::first, unit->serial, unit->device_type, {sender, gen1::command_port}});
          } else {
            sensors_.unowned()->add(Count::bad_control);
          }
        });
  }
  seeker_.set(0ns);
}

/// Asks for the listed units that may be Gen2 and give no data.
void Fleet::seek_gen2() {
  if (is_leaving_) {
    return;
  }
  seeker_.set(steady_now() + seeking_interval);
  std::vector<SensorConfig> missing = sensors_.listed();
  std::erase_if(missing, [&](const SensorConfig& sensor) {
    const auto found = members_.find(sensor.name);
    const Link* link = found == members_.end() ? nullptr : found->second.link.get();
    return !may_be_gen2(sensor) ||
           (link && !link->is_searching() &&
            (link->report().state == SensorState::standby ||
             steady_now() - link->vitals()->last_arrival.load() < seeking_interval));
  });
  finder_failure_.reset();
  if (missing.empty()) {
    finder_.reset();
    return;
  }
  try {
    if (!finder_) {
      finder_.emplace(
          io_, host_, sensors_.unowned(), [this](Ipv4 sender, const gen2::Identity& unit) {
            heard(
                {Generation::second, unit.serial, unit.device_type, {sender, unit.commands.port}});
          });
    }
    for (const SensorConfig& sensor : missing) {
      if (sensor.address) {
        finder_->ask(*sensor.address);
      }
    }
    if (std::ranges::any_of(missing, [](const SensorConfig& sensor) { return !sensor.address; })) {
      finder_->ask_all();
    }
  } catch (const std::runtime_error& error) {
    finder_failure_ =
        fmt::format("cannot look for Gen2 units: {}; another driver may be running", error.what());
  }
}

void Fleet::heard(const Sighting& unit) {
  try {
    take(unit);
    ignored_.erase(unit.serial);
  } catch (const std::runtime_error& reason) {
    if (ignored_.size() < max_sensors || ignored_.contains(unit.serial)) {
      ignored_[unit.serial] = {fmt::format("ignoring {} at {}: {}", unit.serial,
                                           to_string(unit.commands.address), reason.what()),
                               steady_now()};
    }
  }
}

/// Throws the reason if the unit is to be ignored.
void Fleet::take(const Sighting& unit) {
  const Ipv4 address = unit.commands.address;
  const std::optional<SensorConfig> sensor = sensors_.identify(unit.serial, address);
  if (!sensor || (unit.generation == Generation::second && !may_be_gen2(*sensor))) {
    throw std::runtime_error("it is not in the config");
  }
  if (unit.generation == Generation::first && unit.device_type == gen1::hub_device_type) {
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
    member->link->sighted(unit.commands, *host);
  }
}

/// Null if the unit cannot have its name's link now.
Fleet::Member* Fleet::join(const SensorConfig& sensor, const Sighting& unit) {
  std::erase_if(refused_until_, [](const auto& each) { return each.second < steady_now(); });
  auto found = members_.find(sensor.name);
  if (found != members_.end() && found->second.link->serial() != unit.serial) {
    // Another unit at a listed address takes over once the first has gone.
    if (!found->second.link->is_searching()) {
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

std::unique_ptr<Link> Fleet::make_link(const SensorConfig& sensor, const Sighting& unit) {
  const Model* model = unit.model();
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
  const Link::Plan plan{sensor.name, unit,     sensor.settings, host_,
                        vitals,      get_feed, pose_read,       [this] { sweeper_.set(0ns); }};
  if (unit.generation == Generation::first) {
    return std::make_unique<Gen1Link>(io_, receiver_, plan);
  }
  return std::make_unique<Gen2Link>(io_, receiver_, plan);
}

void Fleet::reconfigure() {
  refused_until_.clear();
  for (const auto& [name, member] : members_) {
    Link& link = *member.link;
    const auto sensor = sensors_.identify(link.serial(), link.address());
    // With other vitals, the name's streams have been closed, and the unit must be admitted anew.
    if (sensor && sensor->name == name && link.vitals() == sensors_.vitals_for(name)) {
      link.change(sensor->settings);
    } else {
      link.leave();
    }
  }
}

std::optional<LinkReport> Fleet::report(const std::string& name) const {
  const auto found = members_.find(name);
  return found == members_.end() ? std::nullopt : std::optional(found->second.link->report());
}

void Fleet::add_ignored_units(std::vector<Problem>& problems, Nanos now) {
  std::erase_if(ignored_,
                [&](const auto& each) { return now - each.second.heard > unheard_after; });
  if (finder_failure_) {
    problems.push_back({"no Gen2 discovery", Severity::warning, *finder_failure_});
  }
  for (const auto& [serial, ignored] : ignored_) {
    problems.push_back({"ignoring " + serial, Severity::warning, ignored.text});
  }
}

/// Forgets the links that have ended, or that never came to anything.
void Fleet::sweep() {
  for (auto place = members_.begin(); place != members_.end();) {
    const Link& link = *place->second.link;
    if (link.is_closed() || (link.is_searching() && !link.has_connected())) {
      place = members_.erase(place);
      continue;
    }
    if (link.is_searching()) {
      place->second.claims.clear();
    }
    ++place;
  }
  if (left_ && members_.empty()) {
    std::exchange(left_, nullptr)();
  }
}

void Fleet::leave(std::function<void()> done) {
  left_ = std::move(done);
  listeners_.clear();
  finder_.reset();
  is_leaving_ = true;
  for (const auto& [name, member] : members_) {
    member.link->leave();
  }
  sweep();
}

}  // namespace lidard
