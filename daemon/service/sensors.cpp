#include "daemon/service/sensors.hpp"

#include <fmt/core.h>

namespace lidard {
namespace {

constexpr Nanos refusal_memory = 35s;  // A refused unit is tried again sooner than this.

bool needs_new_rings(const SensorConfig& before, const SensorConfig& after) {
  return before.pose != after.pose || before.model != after.model ||
         before.settings.imu != after.settings.imu;
}

}  // namespace

std::size_t ring_bytes_needed(const Config& config) {
  std::size_t bytes = 0;
  for (const SensorConfig& sensor :
       config.sensors.empty() ? std::vector<SensorConfig>(1) : config.sensors) {
    bytes += SensorStreams::ring_bytes(
        {.rules = config.rules, .model = sensor.model, .imu = sensor.settings.imu});
  }
  return bytes;
}

Sensors::Sensors(std::string instance, const Config& config, Compute& compute, bool wait_for_device)
    : instance_(std::move(instance)),
      rules_(config.rules),
      compute_(compute),
      wait_for_device_(wait_for_device),
      roster_(config.sensors) {
  require_shared_memory(ring_bytes_needed(config));
  for (const SensorConfig& sensor : config.sensors) {
    add(sensor, sensor.model, std::make_shared<Vitals>());
  }
}

Sensors::~Sensors() {
  compute_.drain();
  for (const auto& [name, entry] : entries_) {
    if (const std::string totals = describe_growth(entry.vitals->snapshot()); !totals.empty()) {
      log(Severity::info, {name, entry.unit ? entry.unit->serial : ""}, "in total " + totals);
    }
  }
  if (const std::string totals = describe_growth(unowned_->snapshot()); !totals.empty()) {
    log(Severity::info, {}, "other traffic: in total " + totals);
  }
}

/// Runs a step that may fail for one sensor without harm to the others.
template <class Step>
bool Sensors::attempt(const std::string& whom, Severity severity, const Step& step) {
  try {
    step();
    refusals_.erase(whom);
    return true;
  } catch (const std::runtime_error& error) {
    if (refusals_.size() < max_sensors || refusals_.contains(whom)) {
      refusals_[whom] = {{"no stream for " + whom, severity,
                          fmt::format("no stream for {}: {}", whom, error.what())},
                         steady_now() + refusal_memory};
    }
    return false;
  }
}

void Sensors::make_rings(Entry& entry, const SensorConfig& sensor) {
  const gen1::Model* model = sensor.model == entry.config.model ? entry.sized_for : sensor.model;
  const auto streams =
      std::make_shared<SensorStreams>(StreamPlan{.instance = instance_,
                                                 .name = sensor.name,
                                                 .order = entry.order,
                                                 .rules = rules_,
                                                 .model = model,
                                                 .pose = sensor.pose,
                                                 .imu = sensor.settings.imu,
                                                 .wait_for_device = wait_for_device_},
                                      compute_, entry.vitals);
  streams->prepare_device();
  const auto feed = std::make_shared<SensorFeed>(rules_, model, streams, entry.vitals);
  if (entry.feed) {
    entry.feed->retire(feed);
  }
  entry.config = sensor;
  entry.sized_for = model;
  entry.streams = streams;
  entry.feed = feed;
}

Sensors::Entry& Sensors::add(const SensorConfig& sensor, const gen1::Model* model,
                             std::shared_ptr<Vitals> vitals) {
  if (entries_.size() == max_sensors) {
    throw std::runtime_error(fmt::format("the limit of {} sensors is reached", max_sensors));
  }
  Entry entry{sensor, next_order_++, std::move(vitals), model};
  make_rings(entry, sensor);
  return entries_.emplace(sensor.name, std::move(entry)).first->second;
}

std::optional<SensorConfig> Sensors::identify(const std::string& serial, Ipv4 address) const {
  const std::lock_guard lock(mutex_);
  return roster_.identify(serial, address);
}

std::shared_ptr<Vitals> Sensors::vitals_for(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(name);
  return found == entries_.end() ? std::make_shared<Vitals>() : found->second.vitals;
}

std::shared_ptr<SensorFeed> Sensors::admit(const std::string& serial, Ipv4 address,
                                           const gen1::Model* announced,
                                           std::shared_ptr<Vitals> vitals) {
  const std::lock_guard lock(mutex_);
  const std::optional<SensorConfig> sensor = roster_.identify(serial, address);
  std::shared_ptr<SensorFeed> feed;
  attempt(to_string(address), sensor ? Severity::error : Severity::warning, [&] {
    if (!sensor) {
      throw std::runtime_error("it is not in the config");
    }
    const auto found = entries_.find(sensor->name);
    Entry& entry = found != entries_.end()
                       ? found->second
                       : add(*sensor, sensor->model ? sensor->model : announced, std::move(vitals));
    roster_.confirm(serial, address);
    entry.unit = {serial, address, announced};
    feed = entry.feed;
  });
  return feed;
}

Senders Sensors::make_senders() {
  return Senders(unowned_, [this](Ipv4 address) {
    std::shared_ptr<SensorFeed> feed = admit("", address, nullptr, std::make_shared<Vitals>());
    if (const auto sensor = identify("", address); sensor && feed) {
      log(Severity::info, {sensor->name}, "taking the data from " + to_string(address));
    }
    return feed;
  });
}

/// Nothing if the new roster has no such sensor, or gives its unit another name.
std::optional<SensorConfig> Sensors::new_config_of(const Entry& entry) const {
  if (entry.unit) {
    auto sensor = roster_.identify(entry.unit->serial, entry.unit->address);
    return sensor && sensor->name == entry.config.name ? sensor : std::nullopt;
  }
  const auto found = std::ranges::find(roster_.listed(), entry.config.name, &SensorConfig::name);
  return found == roster_.listed().end() ? std::nullopt : std::optional(*found);
}

void Sensors::reconfigure(const std::vector<SensorConfig>& listed) {
  const std::lock_guard lock(mutex_);
  roster_ = Roster(listed);
  refusals_.clear();
  // An entry that takes any unit stays with the one that it has.
  for (const auto& [name, entry] : entries_) {
    if (entry.unit && new_config_of(entry)) {
      roster_.confirm(entry.unit->serial, entry.unit->address);
    }
  }
  for (auto place = entries_.begin(); place != entries_.end();) {
    Entry& entry = place->second;
    const std::optional<SensorConfig> sensor = new_config_of(entry);
    const bool kept =
        sensor && (!needs_new_rings(entry.config, *sensor) ||
                   attempt(sensor->name, Severity::error, [&] { make_rings(entry, *sensor); }));
    if (kept) {
      entry.config = *sensor;
      ++place;
    } else {
      // Also if its new rings did not fit beside the old: `restore` makes them when those are gone.
      log(Severity::info, {place->first}, "its streams are closed");
      entry.feed->retire(nullptr);
      place = entries_.erase(place);
    }
  }
}

bool Sensors::restore() {
  const std::lock_guard lock(mutex_);
  bool made = false;
  for (const SensorConfig& sensor : roster_.listed()) {
    if (!entries_.contains(sensor.name)) {
      made |= attempt(sensor.name, Severity::error,
                      [&] { add(sensor, sensor.model, std::make_shared<Vitals>()); });
    }
  }
  for (auto& each : entries_) {
    Entry& entry = each.second;
    if (!entry.streams->have_their_names() &&
        attempt(each.first, Severity::error, [&] { make_rings(entry, entry.config); })) {
      log(Severity::warning, {each.first}, "its segment was deleted, and has been made anew");
      made = true;
    }
  }
  return made;
}

void Sensors::look(Health& health,
                   const std::function<std::optional<LinkReport>(const std::string&)>& link_of,
                   Nanos now) {
  const std::lock_guard lock(mutex_);
  for (auto& [name, entry] : entries_) {
    const SensorConfig& config = entry.config;
    const Unit unit = entry.unit.value_or(Unit{config.serial, config.address.value_or(Ipv4{})});
    const gen1::Model* model = unit.model ? unit.model : config.model;
    const bool is_only_heard = entry.unit && unit.serial.empty();
    SensorHealth& sensor = health.sensors.emplace_back(
        SensorHealth{.subject = {name, unit.serial},
                     .address = unit.address.is_any() ? "" : to_string(unit.address),
                     .model = model ? std::string(model->name) : "",
                     .has_imu_stream = entry.streams->has_imu(),
                     .link = link_of(name).value_or(
                         LinkReport{is_only_heard ? SensorState::silent : SensorState::waiting}),
                     .vitals = entry.vitals});
    entry.monitor.look(*entry.vitals, sensor, now);
  }
  std::erase_if(refusals_, [&](const auto& each) { return each.second.until < now; });
  for (const auto& [whom, refusal] : refusals_) {
    health.problems.push_back(refusal.problem);
  }
  health.other_traffic = unowned_->snapshot();
}

}  // namespace lidard
