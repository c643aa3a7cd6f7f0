#include "daemon/service/sensors.hpp"

#include <fmt/core.h>

namespace lidard {
namespace {

constexpr Nanos refusal_memory = 35s;  // A refused unit is tried again sooner than this.
// The first point stream, which readers take by default, is a sensor's own.
constexpr std::uint32_t first_view_order = 1U << 31U;

}  // namespace

std::size_t ring_bytes_needed(const Config& config) {
  std::size_t bytes = 0;
  for (const SensorConfig& sensor :
       config.sensors.empty() ? std::vector<SensorConfig>(1) : config.sensors) {
    StreamPlan own;
    own.sources.push_back({.model = sensor.model});
    bytes += point_ring(own).segment_bytes() +
             (sensor.wants_imu(sensor.model) ? ImuStream::ring_bytes() : 0);
  }
  for (const StreamConfig& stream : config.streams) {
    bytes += point_ring({stream.recipe, config.sources_of(stream)}, stream.slots).segment_bytes();
  }
  return bytes;
}

Sensors::Sensors(std::string instance, const Config& config, Compute& compute, Recorder& recorder,
                 bool is_replay)
    : grace_(config.grace),
      compute_(compute),
      recorder_(recorder),
      is_replay_(is_replay),
      roster_(config.sensors),
      rings_(std::move(instance), compute) {
  require_shared_memory(ring_bytes_needed(config));
  for (const SensorConfig& sensor : config.sensors) {
    add(sensor, sensor.model, std::make_shared<Vitals>());
  }
  set_views(config.streams);
  for (const auto& [name, view] : views_) {
    open_ring(view);
    rings_.wait_for_building();
    open_ring(view);
  }
  reconcile();
}

/// Runs a step that may fail for one sensor or stream without harm to the others.
template <class Step>
bool Sensors::attempt(const std::string& whom, Severity severity, const Step& step) {
  try {
    step();
    refusals_.erase(whom);
    return true;
  } catch (const std::exception& error) {
    if (refusals_.size() < max_sensors || refusals_.contains(whom)) {
      refusals_[whom] = {{"no stream for " + whom, severity,
                          fmt::format("no stream for {}: {}", whom, error.what())},
                         steady_now() + refusal_memory};
    }
    return false;
  }
}

StreamPlan Sensors::plan_for(const Recipe& recipe, Sources sources) const {
  return {.recipe = recipe,
          .sources = std::move(sources),
          .grace = grace_,
          .hold = is_replay_ ? grace_ : 0ns,
          .wait_for_device = is_replay_};
}

void Sensors::open_rings(const Entry& entry) {
  const Source source = entry.source();
  rings_.open_points(source.name, 2 * entry.order, plan_for({}, {source}), {}, entry.vitals);
  if (entry.config.wants_imu(source.model)) {
    rings_.open_imu(imu_stream_name(source.name), 2 * entry.order + 1, source.pose, entry.vitals);
  } else {
    rings_.close(imu_stream_name(source.name));
  }
}

void Sensors::close_rings(const std::string& sensor) {
  rings_.close(sensor);
  rings_.close(imu_stream_name(sensor));
}

void Sensors::open_ring(const View& view) {
  const StreamConfig& config = view.config;
  Sources sources;
  for (const std::string& name : config.sensors) {
    // One whose own rings could not be made keeps its place, and is missing from the frames.
    const auto found = entries_.find(name);
    sources.push_back(found == entries_.end() ? Source{name} : found->second.source());
  }
  Sources all;
  std::ranges::transform(in_order(), std::back_inserter(all), &Entry::source);
  sources = config.sensors.empty() ? all : sources;
  if (sources.empty()) {
    rings_.close(config.name);
  } else {
    rings_.open_points(config.name, view.order, plan_for(config.recipe.placed_among(all), sources),
                       config.slots, view.vitals);
  }
}

/// That of the config, else that of a file's list, else that of their names.
std::vector<const Sensors::Entry*> Sensors::in_order() const {
  std::vector<const Entry*> all;
  all.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) {
    all.push_back(&entry);
  }
  std::ranges::stable_sort(all, {}, [this](const Entry* entry) {
    const std::string& name = entry->config.name;
    return std::pair(std::ranges::find(roster_.listed(), name, &SensorConfig::name),
                     std::ranges::find(expected_, name));
  });
  return all;
}

/// For a recording.
StoredUnits Sensors::describe() const {
  StoredUnits described;
  for (const Entry* entry : in_order()) {
    if (entry->unit && !entry->is_displaced && !entry->lacks_pose()) {
      UnitFacts& unit = described.emplace_back(*entry->unit);
      unit.serial = unit.serial.empty() ? entry->config.serial : unit.serial;
      unit.model = entry->config.model ? entry->config.model : unit.model;
      unit.stored_pose = entry->source().pose;
      unit.stored_name = entry->config.name;
    }
  }
  return described;
}

void Sensors::open_all_rings() {
  for (const auto& each : entries_) {
    attempt(each.first, Severity::error, [&] { open_rings(each.second); });
  }
  for (const auto& each : views_) {
    attempt(each.first, Severity::error, [&] { open_ring(each.second); });
  }
}

/// Brings the rings, and the feeds' ways to them, in line with the sensors and the views.
bool Sensors::reconcile() {
  for (const SensorConfig& sensor : roster_.listed()) {
    if (!entries_.contains(sensor.name)) {
      attempt(sensor.name, Severity::error,
              [&] { add(sensor, sensor.model, std::make_shared<Vitals>()); });
    }
  }
  open_all_rings();
  if (is_replay_ && rings_.is_building()) {
    rings_.wait_for_building();
    open_all_rings();
  }
  rings_.tidy();
  bool changed = false;
  for (const auto& [name, entry] : entries_) {
    changed |= entry.feed->rewire(entry.lacks_pose() ? Wiring{entry.sized_for}
                                                     : rings_.wiring_for(entry.source()));
  }
  recorder_.describe(describe());
  return changed;
}

Sensors::Entry& Sensors::add(const SensorConfig& sensor, const Model* model,
                             std::shared_ptr<Vitals> vitals) {
  if (entries_.size() == max_sensors) {
    throw std::runtime_error(fmt::format("the limit of {} sensors is reached", max_sensors));
  }
  if (views_.contains(sensor.name)) {
    throw std::runtime_error("a [[stream]] has its name, " + sensor.name);
  }
  Entry entry{sensor, next_order_++, std::move(vitals), model};
  entry.feed = std::make_shared<SensorFeed>(Wiring{model}, entry.vitals);
  try {
    open_rings(entry);
  } catch (const std::runtime_error&) {
    close_rings(sensor.name);
    throw;
  }
  return entries_.emplace(sensor.name, std::move(entry)).first->second;
}

void Sensors::set_views(const std::vector<StreamConfig>& streams) {
  std::erase_if(views_, [&](const auto& each) {
    const bool goes = !std::ranges::contains(streams, each.first, &StreamConfig::name);
    if (goes) {
      log(Severity::info, {.stream = each.first}, "the stream is closed");
      rings_.close(each.first);
    }
    return goes;
  });
  for (const StreamConfig& stream : streams) {
    views_.try_emplace(stream.name, View{.order = first_view_order + next_order_++})
        .first->second.config = stream;
  }
}

std::vector<SensorConfig> Sensors::listed() const {
  const std::scoped_lock lock(mutex_);
  return roster_.listed();
}

std::optional<SensorConfig> Sensors::identify(const UnitFacts& unit) const {
  const std::scoped_lock lock(mutex_);
  return roster_.identify(unit);
}

std::shared_ptr<Vitals> Sensors::vitals_for(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(name);
  return found == entries_.end() ? std::make_shared<Vitals>() : found->second.vitals;
}

/// Null if the unit gets no streams. Otherwise, `reconcile` must follow.
Sensors::Entry* Sensors::enter(const UnitFacts& unit, std::shared_ptr<Vitals> vitals) {
  const std::optional<SensorConfig> sensor = roster_.identify(unit);
  Entry* entered = nullptr;
  attempt(unit.place(), sensor ? Severity::error : Severity::warning, [&] {
    if (!sensor) {
      throw std::runtime_error(
          unit.is_on_hub ? "it is not in the config, where a LiDAR on a Hub needs its slot"
                         : "it is not in the config");
    }
    const auto found = entries_.find(sensor->name);
    Entry& entry =
        found != entries_.end()
            ? found->second
            : add(*sensor, sensor->model ? sensor->model : unit.model, std::move(vitals));
    roster_.confirm(unit);
    if (entry.unit && entry.unit->serial != unit.serial) {
      entry.unit_pose.reset();
    }
    for (auto& [name, other] : entries_) {
      other.is_displaced = other.is_displaced || (other.unit && other.unit->sends_as(unit.sender));
    }
    entry.unit = unit;
    entry.is_displaced = false;
    entered = &entry;
  });
  return entered;
}

std::shared_ptr<SensorFeed> Sensors::admit(const UnitFacts& unit, std::shared_ptr<Vitals> vitals) {
  const std::scoped_lock lock(mutex_);
  const Entry* entry = enter(unit, std::move(vitals));
  if (entry == nullptr) {
    return nullptr;
  }
  reconcile();
  return entry->feed;
}

void Sensors::expect(const StoredUnits& units) {
  const std::scoped_lock lock(mutex_);
  for (const UnitFacts& unit : units) {
    if (expected_.size() < max_sensors && !std::ranges::contains(expected_, unit.name())) {
      expected_.push_back(unit.name());
    }
    // A unit that never sends would only have an empty ring, unless a [[stream]] may take it.
    if (!views_.empty() && roster_.identify(unit)) {
      enter(unit, std::make_shared<Vitals>());
    }
  }
  reconcile();
}

void Sensors::set_unit_pose(const std::string& name, const Pose& pose) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(name);
  if (found != entries_.end() && found->second.config.settings.pose_from_unit &&
      std::exchange(found->second.unit_pose, pose) != pose) {
    log(Severity::info, {name},
        fmt::format(
            "the unit's stored pose is x {:g}, y {:g}, z {:g} m, roll {:g}, pitch {:g}, yaw {:g}°",
            pose.x_m, pose.y_m, pose.z_m, pose.roll_deg, pose.pitch_deg, pose.yaw_deg));
    reconcile();
  }
}

Senders Sensors::make_senders(const StoredUnits* stored) {
  return Senders(
      unowned_,
      [this, stored](const UnitFacts& heard) {
        const UnitFacts unit = stored ? stored->of(heard) : heard;
        std::shared_ptr<SensorFeed> feed = admit(unit, std::make_shared<Vitals>());
        if (const auto sensor = identify(unit); sensor && feed) {
          feed->set_model(sensor->model ? sensor->model : unit.model);
          log(Severity::info, {sensor->name}, "taking the data from " + unit.place());
        }
        return feed;
      },
      tap());
}

/// Nothing if the new roster has no such sensor, or gives its unit another name.
std::optional<SensorConfig> Sensors::new_config_of(const Entry& entry) const {
  if (entry.unit) {
    auto sensor = roster_.identify(*entry.unit);
    return sensor && sensor->name == entry.config.name ? sensor : std::nullopt;
  }
  const auto found = std::ranges::find(roster_.listed(), entry.config.name, &SensorConfig::name);
  return found == roster_.listed().end() ? std::nullopt : std::optional(*found);
}

void Sensors::reconfigure(const Config& config) {
  const std::scoped_lock lock(mutex_);
  roster_ = Roster(config.sensors);
  refusals_.clear();
  // An entry that takes any unit stays with the one that it has.
  for (const auto& [name, entry] : entries_) {
    if (entry.unit && new_config_of(entry)) {
      roster_.confirm(*entry.unit);
    }
  }
  set_views(config.streams);
  for (auto place = entries_.begin(); place != entries_.end();) {
    Entry& entry = place->second;
    const std::optional<SensorConfig> sensor = new_config_of(entry);
    if (!sensor || views_.contains(sensor->name)) {
      log(Severity::info, {place->first}, "its streams are closed");
      entry.feed->retire();
      close_rings(place->first);
      place = entries_.erase(place);
      continue;
    }
    if (sensor->model != entry.config.model) {
      entry.sized_for = sensor->model;
    }
    if (!sensor->settings.pose_from_unit) {
      entry.unit_pose.reset();
    }
    entry.config = *sensor;
    ++place;
  }
  reconcile();
}

bool Sensors::is_building() const {
  const std::scoped_lock lock(mutex_);
  return rings_.is_building();
}

bool Sensors::restore() {
  const std::scoped_lock lock(mutex_);
  return reconcile();
}

}  // namespace lidard
