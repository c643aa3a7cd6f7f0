#include "daemon/service/sensors.hpp"

namespace lidard {
namespace {

// The first point stream, which readers take by default, is a sensor's own.
constexpr std::uint32_t first_view_order = 1U << 31U;

}  // namespace

Source Sensors::Sensor::source() const {
  return {config.name, unit_pose.value_or(config.pose_or(unit ? unit->stored_pose : std::nullopt)),
          sized_for};
}

Sensors Sensors::with(const Config& config, Units units, const Sensors* planned) const {
  Sensors next;
  next.matcher_ = SensorMatcher(config.sensors);
  next.expected_ = expected_;
  next.next_order_ = planned ? std::max(next_order_, planned->next_order_) : next_order_;
  for (const StreamConfig& stream : config.streams) {
    const auto& known = planned ? planned->views_ : views_;
    const auto found = known.find(stream.name);
    next.views_[stream.name] =
        found != known.end()
            ? View{stream, found->second.order, found->second.vitals}
            : View{stream, first_view_order + next.next_order_++, std::make_shared<StreamVitals>()};
  }
  for (const Sensors* from : {this, planned ? planned : this}) {
    for (const auto& [name, sensor] : from->sensors_) {
      next.keep(sensor, units);
    }
  }
  for (const SensorConfig& sensor : config.sensors) {
    if (!next.sensors_.contains(sensor.name)) {
      next.add(sensor, sensor.model, std::make_shared<Vitals>());
    }
  }
  return next;
}

/// Unless the config now has no such sensor, or gives its unit another name.
void Sensors::keep(Sensor sensor, Units units) {
  const std::string name = sensor.config.name;
  std::optional<SensorConfig> config;
  if (units == Units::are_forgotten) {
    sensor.unit.reset();
    sensor.unit_pose.reset();
  }
  if (sensor.unit) {
    config = matcher_.identify(*sensor.unit);
  } else if (const auto found = std::ranges::find(matcher_.listed(), name, &SensorConfig::name);
             found != matcher_.listed().end()) {
    config = *found;
  }
  if (!config || config->name != name || views_.contains(name) || sensors_.contains(name)) {
    return;
  }
  if (sensor.unit) {
    matcher_.confirm(*sensor.unit);  // An entry that takes any unit stays with the one that it has.
  }
  if (config->model != sensor.config.model) {
    sensor.sized_for = config->model;
  }
  if (!config->pose_from_unit) {
    sensor.unit_pose.reset();
  }
  sensor.config = *config;
  sensors_.emplace(name, std::move(sensor));
}

Sensors::Sensor& Sensors::add(const SensorConfig& config, const Model* model,
                              std::shared_ptr<Vitals> vitals) {
  if (sensors_.size() == max_sensors) {
    throw std::runtime_error(fmt::format("the limit of {} sensors is reached", max_sensors));
  }
  if (views_.contains(config.name)) {
    throw std::runtime_error("a [[stream]] has its name, " + config.name);
  }
  auto feed = std::make_shared<SensorFeed>(Wiring{model}, vitals);
  return sensors_
      .emplace(config.name,
               Sensor{config, next_order_++, std::move(vitals), std::move(feed), model})
      .first->second;
}

const Sensors::Sensor& Sensors::enter(const UnitFacts& unit, std::shared_ptr<Vitals> vitals) {
  const std::optional<SensorConfig> config = matcher_.identify(unit);
  if (!config) {
    throw std::runtime_error(unit.is_on_hub
                                 ? "it is not in the config, where a LiDAR on a Hub needs its slot"
                                 : "it is not in the config");
  }
  const auto found = sensors_.find(config->name);
  Sensor& sensor =
      found != sensors_.end()
          ? found->second
          : add(*config, config->model ? config->model : unit.model, std::move(vitals));
  matcher_.confirm(unit);
  if (sensor.unit && sensor.unit->serial != unit.serial) {
    sensor.unit_pose.reset();
  }
  for (auto& [name, other] : sensors_) {
    other.is_displaced = other.is_displaced || (other.unit && other.unit->sends_as(unit.sender));
  }
  sensor.unit = unit;
  sensor.is_displaced = false;
  return sensor;
}

void Sensors::expect(const UnitFacts& unit) {
  if (expected_.size() < max_sensors && !std::ranges::contains(expected_, unit.name())) {
    expected_.push_back(unit.name());
  }
}

bool Sensors::set_unit_pose(const std::string& name, const Pose& pose) {
  const auto found = sensors_.find(name);
  return found != sensors_.end() && found->second.config.pose_from_unit &&
         std::exchange(found->second.unit_pose, pose) != pose;
}

/// That of the config, else that of a file's list, else that of their names.
std::vector<const Sensors::Sensor*> Sensors::in_order() const {
  std::vector<const Sensor*> all;
  all.reserve(sensors_.size());
  for (const auto& [name, sensor] : sensors_) {
    all.push_back(&sensor);
  }
  std::ranges::stable_sort(all, {}, [this](const Sensor* sensor) {
    const std::string& name = sensor->config.name;
    return std::pair(std::ranges::find(matcher_.listed(), name, &SensorConfig::name),
                     std::ranges::find(expected_, name));
  });
  return all;
}

std::vector<StreamSpec> Sensors::streams() const {
  using Kind = StreamSpec::Kind;
  std::vector<StreamSpec> specs;
  Sources all;
  for (const Sensor* sensor : in_order()) {
    const Source& source = all.emplace_back(sensor->source());
    specs.push_back({Kind::own, source.name, 2 * sensor->order, {source}, sensor->vitals});
    if (sensor->config.wants_imu(source.model)) {
      specs.push_back({Kind::imu, imu_stream_name(source.name), 2 * sensor->order + 1,
                       Sources{{source.name, source.pose}}, sensor->vitals});
    }
  }
  for (const auto& [name, view] : views_) {
    const StreamConfig& config = view.config;
    StreamSpec spec{
        Kind::configured, name,          view.order,  config.sensors.empty() ? all : Sources(),
        view.vitals,      config.recipe, config.slots};
    for (const std::string& sensor : config.sensors) {
      spec.sources.push_back(sensors_.at(sensor).source());
    }
    try {
      spec.recipe = config.recipe.placed_among(all);
    } catch (const std::invalid_argument& error) {
      spec.obstacle = error.what();
    }
    if (!spec.sources.empty()) {
      specs.push_back(std::move(spec));
    }
  }
  return specs;
}

bool Sensors::rewire(const Outputs& outputs) const {
  bool changed = false;
  for (const auto& [name, sensor] : sensors_) {
    Wiring wiring{sensor.model()};
    if (!sensor.lacks_pose()) {
      for (const std::shared_ptr<Stream>& stream : outputs.points) {
        const Sources& sources = stream->plan().sources;
        if (const auto found = std::ranges::find(sources, name, &Source::name);
            found != sources.end() && found->pose == sensor.source().pose) {
          wiring.outputs.push_back(stream->input(found - sources.begin()));
        }
      }
      wiring.imu = outputs.imus.contains(name) ? outputs.imus.at(name) : nullptr;
    }
    changed |= sensor.feed->rewire(wiring);
  }
  return changed;
}

StoredUnits Sensors::describe() const {
  StoredUnits described;
  for (const Sensor* sensor : in_order()) {
    if (sensor->unit && !sensor->is_displaced && !sensor->lacks_pose()) {
      UnitFacts& unit = described.emplace_back(*sensor->unit);
      unit.serial = unit.serial.empty() ? sensor->config.serial : unit.serial;
      unit.model = sensor->model();
      unit.stored_pose = sensor->source().pose;
      unit.stored_name = sensor->config.name;
    }
  }
  return described;
}

}  // namespace lidard
