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
constexpr std::string_view not_listed = "it is not in the config";

/// Which LiDARs a Hub has shows only once it is connected.
bool may_be_on_hub(const SensorConfig& sensor, Ipv4 hub) {
  return may_be_gen1(sensor) && sensor.address.value_or(hub) == hub;
}

std::string key_of(const SensorBinding& binding, const Sighting& unit) {
  return unit.is_hub() ? "Hub " + unit.serial : binding.name;
}

}  // namespace

Connections::Connections(const SourceContext& context, const Config& config)
    : io_(context.io),
      receiver_(context.receiver),
      sensors_(context.sensors),
      claims_(context.claims),
      host_(config.address),
      seeker_(
          std::make_unique<Seeker>(context, config, [this](const Sighting& unit) { heard(unit); })),
      seek_timer_(io_, [this] { seek(); }),
      sweeper_(io_, [this] { sweep(); }) {}

void Connections::start() {
  has_started_ = true;
  seek();
}

Seeker::Presence Connections::presence_of(const SensorConfig& sensor) const {
  const SensorState state = report(sensor.name).value_or(LinkReport{}).state;
  if (state == SensorState::waiting) {
    return {};
  }
  const auto own = members_.find(sensor.name);  // A LiDAR on a Hub has none.
  return {
      own != members_.end() ? own->second.link->generation() : Generation::first,
      state == SensorState::standby ||
          steady_now() - sensors_.vitals_for(sensor.name)->last_arrival.load() < seeking_interval};
}

void Connections::seek() {
  if (!seeker_) {
    return;
  }
  const Nanos now = steady_now();
  seek_timer_.set(now + seeking_interval);
  leave_useless_hubs();
  const bool has_nothing = sensors_.listed().empty() && members_.empty();
  seeker_->seek(sensors_.listed(), std::bind_front(&Connections::presence_of, this),
                has_nothing || !twins_.empty(), now);
}

void Connections::heard(const Sighting& unit) {
  try {
    if (has_started_) {
      note_twin(unit);
      take(unit);
    }
  } catch (const std::runtime_error& reason) {
    ignore(unit.serial, unit.commands.address, reason.what());
  }
}

void Connections::note_twin(const Sighting& unit) {
  const Ipv4 address = unit.commands.address;
  bool has_twin = false;
  for (const auto& [key, member] : members_) {
    if (member.link->address() == address) {
      return;
    }
    has_twin = has_twin || (member.link->serial() == unit.serial && !member.link->is_searching());
  }
  if (has_twin) {
    Twin& twin = twins_.try_emplace(unit.serial, address, steady_now()).first->second;
    twin = {address, twin.since, steady_now()};
  }
}

void Connections::ignore(const std::string& serial, Ipv4 address, const std::string& reason) {
  if (ignored_.size() < max_sensors || ignored_.contains(serial)) {
    ignored_[serial] = {address, reason, steady_now()};
  } else {
    flooded_until_ = steady_now() + refusal_time;
  }
}

std::optional<SensorBinding> Connections::find_binding(const UnitFacts& unit) {
  const std::optional<SensorConfig> sensor = sensors_.identify(unit);
  if (!sensor || (is_of(Generation::second, unit.model) && !may_be_gen2(*sensor))) {
    ignore(unit.serial, unit.sender.address, std::string(not_listed));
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
      throw std::runtime_error(fmt::format("{}; {}", not_listed, how_to_list(unit.serial)));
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
  const HostNetwork network = HostNetwork::read();
  const std::optional<Path> path = network.path_to(address, host_, unit.heard_on);
  if (!path) {
    throw std::runtime_error(network.explain_unreachable(host_, unit.heard_on));
  }
  std::vector claims{claims_.on_serial(with_head_digit(unit.serial), host_),
                     claims_.on_address(address)};
  if (Member* member = join(*binding, unit, *path)) {
    member->link->sighted(unit.commands, *path);
    // The link may stay where it is, or move a moment later.
    claims.push_back(claims_.on_address(member->link->address()));
    member->claims = std::move(claims);
  }
}

/// Null if the unit cannot have its name's link now.
Connections::Member* Connections::join(const SensorBinding& binding, const Sighting& unit,
                                       const Path& path) {
  const std::string key = key_of(binding, unit);
  auto found = members_.find(key);
  const Link* link = found != members_.end() ? found->second.link.get() : nullptr;
  if (link && (link->serial() != unit.serial || !link->can_serve(unit.commands, path))) {
    // Another unit, or the same at another place, takes over once the first has gone. A Gen2 unit
    // that has never answered may be forged, and must not keep the real one waiting.
    const bool is_doubtful = link->generation() == Generation::second && !link->has_connected();
    if (!link->is_searching() && !is_doubtful) {
      return nullptr;
    }
    members_.erase(found);
    found = members_.end();
  }
  if (found == members_.end()) {
    if (refused_until_.contains(key) || !make_room()) {
      return nullptr;
    }
    found = members_.emplace(key, Member{make_link(binding, unit, path), steady_now()}).first;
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

std::unique_ptr<Link> Connections::make_link(const SensorBinding& binding, const Sighting& unit,
                                             const Path& path) {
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
  const Link::Plan plan{
      unit,     binding,        path,
      host_,    sensors_.tap(), [this](const UnitFacts& facts) { return find_binding(facts); },
      get_feed, pose_read,      [this] { sweeper_.set(0ns); }};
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

std::string Connections::explain_absence(const SensorConfig& sensor) const {
  std::vector<FoundUnit> unlisted;
  for (const auto& [serial, ignored] : ignored_) {
    if (ignored.reason.starts_with(not_listed)) {
      unlisted.push_back({serial, ignored.address});
    } else if (const auto match = sensors_.identify({{ignored.address}, false, serial});
               match && match->name == sensor.name) {
      return fmt::format("{} is at {}, but is ignored: {}", serial, to_string(ignored.address),
                         ignored.reason);
    }
  }
  for (const auto& [key, member] : members_) {
    const Link& link = *member.link;
    if (!link.is_searching() && key == sensor.name) {
      return fmt::format(
          "{} is at {}, but does not finish connecting; a firewall may drop UDP from it",
          link.serial(), to_string(link.address()));
    }
    if (!link.is_searching() && sensor.slot != 0 && sensor.address == link.address()) {
      return fmt::format("its Hub has no LiDAR in slot {}; check the cable between them",
                         sensor.slot);
    }
  }
  // One that has been there is not looked for elsewhere: its entry is right.
  if (sensors_.vitals_for(sensor.name)->driver.load() != nullptr) {
    std::erase_if(unlisted, [&](const FoundUnit& unit) { return unit.address != sensor.address; });
  }
  return lidard::explain_absence(sensor, unlisted, host_, HostNetwork::read());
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
  std::erase_if(twins_, [&](const auto& each) { return now - each.second.heard > unheard_after; });
  for (const auto& [key, member] : members_) {
    const Link& link = *member.link;
    if (!link.has_connected() || link.is_searching()) {
      continue;
    }
    ignored_.erase(link.serial());
    // A unit that has only moved is lost at its old address sooner than this.
    if (const auto twin = twins_.find(link.serial());
        twin != twins_.end() && twin->second.address != link.address() &&
        twin->second.heard - twin->second.since > unheard_after + seeking_interval) {
      problems.push_back(
          {"serial shared " + link.serial(), Severity::warning,
           explain_shared_serial(link.serial(), link.address(), twin->second.address)});
    }
  }
  if (seeker_) {
    seeker_->add_problems(problems, now);
  }
  const auto text = [](const auto& each) {
    return fmt::format("ignoring {} at {}: {}", each.first, to_string(each.second.address),
                       each.second.reason);
  };
  // A flood of forged serials must not become one in the log.
  if (now < flooded_until_ && !ignored_.empty()) {
    problems.push_back(
        {"ignoring many", Severity::warning,
         fmt::format("over {} units are ignored, so their announcements may be forged; for one, {}",
                     max_sensors, text(*ignored_.begin()))});
    return;
  }
  for (const auto& each : ignored_) {
    problems.push_back({"ignoring " + each.first, Severity::warning, text(each)});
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
  seeker_.reset();
  for (const auto& [name, member] : members_) {
    member.link->leave();
  }
  sweep();
}

}  // namespace lidard::livox
