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
                 bool wait_for_device)
    : grace_(config.grace),
      compute_(compute),
      recorder_(recorder),
      wait_for_device_(wait_for_device),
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

Sensors::~Sensors() {
  compute_.drain();
  for (const auto& [name, entry] : entries_) {
    if (const std::string totals = describe_growth(entry.vitals->snapshot()); !totals.empty()) {
      log(Severity::info, {name, entry.unit ? entry.unit->serial : ""}, "in total " + totals);
    }
  }
  for (const auto& [name, view] : views_) {
    if (const std::string totals = describe_growth(view.vitals->snapshot()); !totals.empty()) {
      log(Severity::info, {.stream = name}, "in total " + totals);
    }
  }
  if (const std::string totals = describe_growth(unowned_->snapshot()); !totals.empty()) {
    log(Severity::info, {}, "other traffic: in total " + totals);
  }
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
          .wait_for_device = wait_for_device_};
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
  if (config.sensors.empty()) {
    for (const auto& [name, entry] : entries_) {
      sources.push_back(entry.source());
    }
  }
  if (sources.empty()) {
    rings_.close(config.name);
  } else {
    rings_.open_points(config.name, view.order, plan_for(config.recipe, sources), config.slots,
                       view.vitals);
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
  for (const auto& each : entries_) {
    attempt(each.first, Severity::error, [&] { open_rings(each.second); });
  }
  for (const auto& each : views_) {
    attempt(each.first, Severity::error, [&] { open_ring(each.second); });
  }
  rings_.tidy();
  bool changed = false;
  StoredUnits described;
  for (const auto& [name, entry] : entries_) {
    const bool lacks_pose = entry.config.settings.pose_from_unit && !entry.unit_pose &&
                            !(entry.unit && entry.unit->stored_pose);
    changed |= entry.feed->rewire(lacks_pose ? Wiring{entry.sized_for}
                                             : rings_.wiring_for(entry.source()));
    if (entry.unit && !lacks_pose) {
      UnitFacts& unit = described.emplace_back(*entry.unit);
      unit.model = entry.config.model ? entry.config.model : unit.model;
      unit.stored_pose = entry.source().pose;
      unit.stored_name = name;
    }
  }
  recorder_.describe(described);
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

std::shared_ptr<SensorFeed> Sensors::admit(const UnitFacts& unit, std::shared_ptr<Vitals> vitals) {
  const std::scoped_lock lock(mutex_);
  const std::optional<SensorConfig> sensor = roster_.identify(unit);
  std::shared_ptr<SensorFeed> feed;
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
    entry.unit = unit;
    feed = entry.feed;
  });
  if (feed) {
    reconcile();
  }
  return feed;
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

Senders Sensors::make_senders(StoredUnits units) {
  return Senders(
      unowned_,
      [this, stored = std::move(units)](const UnitFacts& heard) {
        const UnitFacts unit = stored.of(heard);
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

void Sensors::look(Health& health,
                   const std::function<std::optional<LinkReport>(const std::string&)>& link_of,
                   Nanos now) {
  const std::scoped_lock lock(mutex_);
  for (auto& [name, entry] : entries_) {
    const SensorConfig& config = entry.config;
    const UnitFacts unit =
        entry.unit.value_or(UnitFacts{{config.address.value_or(Ipv4{})}, false, config.serial});
    const Model* model = unit.model ? unit.model : config.model;
    const bool is_only_heard = entry.unit && (unit.serial.empty() || unit.stored_pose);
    SensorHealth& sensor = health.sensors.emplace_back(
        SensorHealth{.subject = {name, unit.serial},
                     .address = unit.sender.address.is_any() ? "" : to_string(unit.sender.address),
                     .model = model ? std::string(model->name) : "",
                     .has_imu_stream = rings_.has_imu(imu_stream_name(name)),
                     .link = link_of(name).value_or(
                         LinkReport{is_only_heard ? SensorState::silent : SensorState::waiting}),
                     .vitals = entry.vitals});
    entry.monitor.look(*entry.vitals, sensor, now);
  }
  for (auto& [name, view] : views_) {
    if (const StreamPlan* plan = rings_.plan_of(name)) {
      StreamHealth& stream =
          health.streams.emplace_back(StreamHealth{.name = name, .vitals = view.vitals});
      std::ranges::transform(plan->sources, std::back_inserter(stream.sensors), &Source::name);
      if (const std::optional<Camera>& camera = plan->recipe.camera) {
        stream.camera = camera->name;
        stream.camera_size = {camera->lens.size.width, camera->lens.size.height};
      }
      view.monitor.look(stream, now);
    }
  }
  std::erase_if(refusals_, [&](const auto& each) { return each.second.until < now; });
  for (const auto& [whom, refusal] : refusals_) {
    health.problems.push_back(refusal.problem);
  }
  health.other_traffic = unowned_->snapshot();
}

}  // namespace lidard
