#include "daemon/drivers/livox/connections.hpp"

#include <fmt/core.h>

#include "daemon/drivers/livox/driver.hpp"
#include "daemon/drivers/livox/gen1_link.hpp"
#include "daemon/drivers/livox/gen2_link.hpp"
#include "daemon/drivers/livox/hub_link.hpp"
#include "daemon/drivers/livox/sensor_keys.hpp"
#include "daemon/net/interfaces.hpp"

namespace lidard::livox {
namespace {

constexpr Nanos refusal_time = 30s;
constexpr Nanos unheard_after = 3s;
constexpr Nanos seeking_interval = 500ms;

bool is_of(Generation generation, const Model* model) {
  return as_livox(model) != nullptr && as_livox(model)->generation == generation;
}

/// A Gen2 unit is taken from whichever host has it, so the config must mean that very unit.
bool may_be_gen2(const SensorConfig& sensor) {
  return sensor.model ? is_of(Generation::second, sensor.model)
                      : !sensor.serial.empty() || sensor.address;
}

/// Which LiDARs a Hub has shows only once it is connected.
bool may_be_on_hub(const SensorConfig& sensor, Ipv4 hub) {
  return (!sensor.model || is_of(Generation::first, sensor.model)) &&
         sensor.address.value_or(hub) == hub;
}

std::string key_of(const SensorBinding& binding, const Sighting& unit) {
  return unit.is_hub() ? "Hub " + unit.serial : binding.name;
}

}  // namespace

Connections::Connections(const SourceContext& context, Ipv4 host)
    : io_(context.io),
      receiver_(context.receiver),
      sensors_(context.sensors),
      claims_(context.claims),
      host_(host),
      seeker_(io_, [this] { seek_gen2(); }),
      sweeper_(io_, [this] { sweep(); }) {
  discovery_ = std::make_unique<Discovery>(io_, host, sensors_.unowned(),
                                           [this](const Sighting& unit) { heard(unit); });
}

void Connections::start() {
  has_started_ = true;
  seeker_.set(0ns);
}

/// Asks for the listed units that may be Gen2 and give no data.
void Connections::seek_gen2() {
  if (!discovery_) {
    return;
  }
  seeker_.set(steady_now() + seeking_interval);
  leave_useless_hubs();
  std::vector<Ipv4> addresses;
  bool everywhere = false;
  for (const SensorConfig& sensor : sensors_.listed()) {
    const std::optional<LinkReport> link = report(sensor.name);
    const bool is_there =
        link && link->state != SensorState::waiting &&
        (link->state == SensorState::standby ||
         steady_now() - sensors_.vitals_for(sensor.name)->last_arrival.load() < seeking_interval);
    if (may_be_gen2(sensor) && sensor.slot == 0 && !is_there) {
      everywhere = everywhere || !sensor.address;
      if (sensor.address) {
        addresses.push_back(*sensor.address);
      }
    }
  }
  finder_failure_.reset();
  try {
    if (addresses.empty() && !everywhere) {
      discovery_->stop_asking();
    } else {
      discovery_->ask(addresses, everywhere);
    }
  } catch (const std::runtime_error& error) {
    finder_failure_ = no_gen2_discovery(error.what());
  }
}

void Connections::heard(const Sighting& unit) {
  try {
    if (has_started_) {
      take(unit);
    }
  } catch (const std::runtime_error& reason) {
    ignore(unit.serial, unit.commands.address, reason.what());
  }
}

void Connections::ignore(const std::string& serial, Ipv4 address, const std::string& reason) {
  if (ignored_.size() < max_sensors || ignored_.contains(serial)) {
    ignored_[serial] = {fmt::format("ignoring {} at {}: {}", serial, to_string(address), reason),
                        steady_now()};
  } else {
    flooded_until_ = steady_now() + refusal_time;
  }
}

std::optional<SensorBinding> Connections::find_binding(const UnitFacts& unit) {
  const std::optional<SensorConfig> sensor = sensors_.identify(unit);
  if (!sensor || (is_of(Generation::second, unit.model) && !may_be_gen2(*sensor))) {
    ignore(unit.serial, unit.sender.address, "it is not in the config");
    return std::nullopt;
  }
  const LivoxModel* wanted = as_livox(sensor->model);
  if (unit.model && sensor->model &&
      (!wanted || wanted->device_type != as_livox(unit.model)->device_type)) {
    ignore(
        unit.serial, unit.sender.address,
        fmt::format("it is a {}, and the config says {}", unit.model->name, sensor->model->name));
    return std::nullopt;
  }
  return SensorBinding{sensor->name, settings_of(*sensor), sensors_.vitals_for(sensor->name)};
}

SensorBinding Connections::binding_of_hub(const Sighting& hub) const {
  const std::vector<SensorConfig>& listed = sensors_.listed();
  const auto is_missed = [&](const SensorConfig& sensor) {
    return may_be_on_hub(sensor, hub.commands.address) &&
           report(sensor.name).value_or(LinkReport{}).state == SensorState::waiting;
  };
  const bool is_ours = listed.empty() || members_.contains(key_of({}, hub)) ||
                       std::ranges::any_of(listed, is_missed);
  if (!is_ours ||
      (refused_until_.contains(key_of({}, hub)) && !members_.contains(key_of({}, hub)))) {
    throw std::runtime_error("it is a Hub, and none of its LiDARs is in the config");
  }
  return {.vitals = sensors_.unowned()};
}

/// Throws the reason if the unit is to be ignored, unless that has been noted.
void Connections::take(Sighting unit) {
  std::erase_if(refused_until_, [](const auto& each) { return each.second < steady_now(); });
  const Ipv4 address = unit.commands.address;
  const std::optional<SensorConfig> sensor = sensors_.identify({{address}, false, unit.serial});
  if (unit.generation == Generation::second) {
    if (!sensor || !may_be_gen2(*sensor)) {
      throw std::runtime_error("it is not in the config");
    }
    if (unit.device_type == 0 && sensor->model) {
      unit.device_type = as_livox(sensor->model)->device_type;
    }
  }
  const std::optional<SensorBinding> binding =
      unit.is_hub() ? binding_of_hub(unit)
                    : find_binding({{address}, false, unit.serial, unit.model()});
  if (!binding) {
    return;
  }

  if (const auto found = ignored_.find(unit.serial); found != ignored_.end()) {
    found->second.heard = steady_now();  // The reason stands until it has connected.
  }
  const std::vector<InterfaceAddress> addresses = interface_addresses();
  const std::optional<Ipv4> host = host_address_for(address, host_, addresses);
  if (!host) {
    throw std::runtime_error(explain_unreachable(host_, addresses));
  }
  std::vector claims{claims_.on_serial(with_head_digit(unit.serial), host_),
                     claims_.on_address(address)};
  if (Member* member = join(*binding, unit)) {
    member->link->sighted(unit.commands, *host);
    // The link may stay where it is, or move a moment later.
    claims.push_back(claims_.on_address(member->link->address()));
    member->claims = std::move(claims);
  }
}

/// Null if the unit cannot have its name's link now.
Connections::Member* Connections::join(const SensorBinding& binding, const Sighting& unit) {
  const std::string key = key_of(binding, unit);
  auto found = members_.find(key);
  if (found != members_.end() && found->second.link->serial() != unit.serial) {
    // Another unit at a listed address takes over once the first has gone.
    if (!found->second.link->is_searching()) {
      return nullptr;
    }
    members_.erase(found);
    found = members_.end();
  }
  if (found == members_.end()) {
    if (refused_until_.contains(key) || !make_room()) {
      return nullptr;
    }
    found = members_.emplace(key, Member{make_link(binding, unit), steady_now()}).first;
  }
  return &found->second;
}

/// A real unit answers at once, so of those that never have, the one that was heard first goes.
bool Connections::make_room() {
  const auto hope = [](const auto& each) {
    return each.second.link->has_connected() ? never : each.second.since;
  };
  // A Hub takes a link, and is no sensor.
  if (members_.size() < 2 * max_sensors) {
    return true;
  }
  const auto least = std::ranges::min_element(members_, {}, hope);
  if (hope(*least) == never) {
    return false;
  }
  members_.erase(least);
  return true;
}

std::unique_ptr<Link> Connections::make_link(const SensorBinding& binding, const Sighting& unit) {
  if (!unit.model() && unknown_models_.size() < max_sensors &&
      unknown_models_.insert(unit.serial).second) {
    log(Severity::warning, {binding.name, unit.serial},
        fmt::format("{} has the unknown model code {}; its timing is taken from its data",
                    unit.serial, unit.device_type));
  }
  const auto get_feed = [this](const UnitFacts& facts, const SensorBinding& to) {
    std::shared_ptr<SensorFeed> feed = sensors_.admit(facts, to.vitals);
    if (!feed) {
      refused_until_[to.name] = steady_now() + refusal_time;
    }
    return feed;
  };
  const auto pose_read = [this](const std::string& name, const Extrinsics& stored) {
    sensors_.set_unit_pose(name, {stored.x_mm / 1e3, stored.y_mm / 1e3, stored.z_mm / 1e3,
                                  stored.roll_deg, stored.pitch_deg, stored.yaw_deg});
  };
  const Link::Plan plan{unit,
                        binding,
                        host_,
                        sensors_.tap(),
                        [this](const UnitFacts& facts) { return find_binding(facts); },
                        get_feed,
                        pose_read,
                        [this] { sweeper_.set(0ns); }};
  if (unit.is_hub()) {
    return std::make_unique<HubLink>(io_, receiver_, plan);
  }
  if (unit.generation == Generation::first) {
    return std::make_unique<Gen1Link>(io_, receiver_, plan);
  }
  return std::make_unique<Gen2Link>(io_, receiver_, plan);
}

void Connections::reconfigure() {
  refused_until_.clear();
  for (const auto& [name, member] : members_) {
    member.link->reconsider();
  }
}

std::optional<LinkReport> Connections::report(const std::string& name) const {
  std::optional<LinkReport> best;
  // A unit may have moved to a Hub, or from one.
  for (const auto& [key, member] : members_) {
    if (std::optional<LinkReport> each = member.link->report(name);
        each && (!best || best->state == SensorState::waiting)) {
      each->driver = &driver();
      best = std::move(each);
    }
  }
  return best;
}

/// Another host may want it.
void Connections::leave_useless_hubs() {
  for (const auto& [key, member] : members_) {
    if (auto* hub = dynamic_cast<HubLink*>(member.link.get()); hub && hub->is_useless()) {
      refused_until_[key] = steady_now() + refusal_time;
      hub->leave();
    }
  }
}

void Connections::look(std::vector<Problem>& problems, Nanos now) {
  std::erase_if(ignored_,
                [&](const auto& each) { return now - each.second.heard > unheard_after; });
  for (const auto& [key, member] : members_) {
    if (member.link->has_connected() && !member.link->is_searching()) {
      ignored_.erase(member.link->serial());
    }
  }
  if (finder_failure_) {
    problems.push_back({"no Gen2 discovery", Severity::warning, *finder_failure_});
  }
  // A flood of forged serials must not become one in the log.
  if (now < flooded_until_ && !ignored_.empty()) {
    problems.push_back(
        {"ignoring many", Severity::warning,
         fmt::format("over {} units are ignored, so their announcements may be forged; for one, {}",
                     max_sensors, ignored_.begin()->second.text)});
    return;
  }
  for (const auto& [serial, ignored] : ignored_) {
    problems.push_back({"ignoring " + serial, Severity::warning, ignored.text});
  }
}

/// Forgets the links that have ended, or that never came to anything.
void Connections::sweep() {
  for (auto place = members_.begin(); place != members_.end();) {
    const Link& link = *place->second.link;
    const bool is_unanswered = link.is_searching() && !link.has_connected();
    if (is_unanswered) {
      ignore(link.serial(), link.address(), fmt::format("it {}", Link::unanswered));
    }
    if (link.is_closed() || is_unanswered) {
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

void Connections::leave(std::function<void()> done) {
  left_ = std::move(done);
  discovery_.reset();
  for (const auto& [name, member] : members_) {
    member.link->leave();
  }
  sweep();
}

}  // namespace lidard::livox
