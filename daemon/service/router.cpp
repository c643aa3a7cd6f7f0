#include "daemon/service/router.hpp"

namespace lidard {
namespace {

constexpr Nanos refusal_memory = 35s;  // A refused unit is tried again sooner than this.
constexpr Nanos settling_interval = 20ms;

}  // namespace

Router::Router(boost::asio::io_context& io, Receiver& receiver, Recorder& recorder, RingMaker maker)
    : receiver_(receiver),
      recorder_(recorder),
      rings_(std::move(maker)),
      settler_(io, [this] { reconcile(); }) {}

Router::Change Router::plan(const Config& config, Sensors::Units units) const {
  Change change{units, sensors_.with(config, units)};
  change.need = rings_.need(change.sensors.streams());
  return change;
}

void Router::commit(const Config& config, Change change) {
  // Units may have come since the plan was made.
  const Sensors old = std::exchange(sensors_, sensors_.with(config, change.units, &change.sensors));
  for (const auto& [name, view] : old.views()) {
    if (!sensors_.views().contains(name)) {
      log(Severity::info, {.stream = name}, "the stream is closed");
    }
  }
  for (const auto& [name, sensor] : old.by_name()) {
    if (vitals_for(name) != sensor.vitals) {
      log(Severity::info, {name}, "its streams are closed");
      sensor.feed->rewire({});
      sensor.feed->retire();
      receiver_.drain_all();  // The feed then lets go of its streams.
    }
  }
  refusals_.clear();
  rings_.set_grace(config.grace);
  reconcile(std::move(change.rings));
}

void Router::reconcile(std::vector<Ring> ready) {
  rings_.follow(sensors_.streams(), std::move(ready));
  for (const auto& [name, failure] : rings_.failures()) {
    note_no_stream(name, Severity::error, failure.reason);
  }
  if (sensors_.rewire(rings_.outputs())) {
    receiver_.drain_all();  // The feeds then let go of the streams that were replaced.
  }
  recorder_.describe(sensors_.describe());
  if (rings_.is_unsettled()) {
    settler_.set(steady_now() + settling_interval);
  }
}

std::optional<SensorConfig> Router::identify(const UnitFacts& unit) const {
  return sensors_.matcher().identify(unit);
}

std::shared_ptr<Vitals> Router::vitals_for(const std::string& name) const {
  const auto found = sensors_.by_name().find(name);
  return found == sensors_.by_name().end() ? std::make_shared<Vitals>() : found->second.vitals;
}

/// False if the unit gets no streams. A new sensor is taken only if its own rings can be made,
/// which are then added to `ready`.
bool Router::enter(const UnitFacts& unit, std::shared_ptr<Vitals> vitals,
                   std::vector<Ring>& ready) {
  try {
    Sensors next = sensors_;
    const std::string name = next.enter(unit, std::move(vitals)).config.name;
    Rings::Need own;
    if (!sensors_.by_name().contains(name)) {
      std::ranges::copy_if(next.streams(), std::back_inserter(own.specs), [&](const auto& spec) {
        return spec.kind != StreamSpec::Kind::configured && spec.sources.front().name == name;
      });
    }
    std::ranges::move(own.acquire(rings_.maker()), std::back_inserter(ready));
    sensors_ = std::move(next);
    refusals_.erase(unit.place());
    return true;
  } catch (const std::exception& error) {
    const Problem problem = note_no_stream(
        unit.place(), identify(unit) ? Severity::error : Severity::warning, error.what());
    if (refusals_.size() < max_sensors || refusals_.contains(unit.place())) {
      refusals_[unit.place()] = {problem, steady_now() + refusal_memory};
    }
    return false;
  }
}

std::shared_ptr<SensorFeed> Router::admit(const UnitFacts& unit, std::shared_ptr<Vitals> vitals) {
  const std::optional<SensorConfig> config = identify(unit);
  std::vector<Ring> ready;
  if (!enter(unit, std::move(vitals), ready) || !config) {
    return nullptr;
  }
  reconcile(std::move(ready));
  return sensors_.by_name().at(config->name).feed;
}

std::shared_ptr<SensorFeed> Router::admit_sender(const UnitFacts& unit) {
  std::shared_ptr<SensorFeed> feed = admit(unit, std::make_shared<Vitals>());
  if (const std::optional<SensorConfig> config = identify(unit); config && feed) {
    log(Severity::info, {config->name}, "taking the data from " + unit.place());
  }
  return feed;
}

void Router::expect(const StoredUnits& units) {
  std::vector<Ring> ready;
  for (const UnitFacts& unit : units) {
    sensors_.expect(unit);
    // A unit that never sends would only have an empty ring, unless a [[stream]] may take it.
    if (!sensors_.views().empty() && identify(unit)) {
      enter(unit, std::make_shared<Vitals>(), ready);
    }
  }
  reconcile(std::move(ready));
}

void Router::set_unit_pose(const std::string& name, const Pose& pose) {
  if (sensors_.set_unit_pose(name, pose)) {
    log(Severity::info, {name},
        fmt::format(
            "the unit's stored pose is x {:g}, y {:g}, z {:g} m, roll {:g}, pitch {:g}, yaw {:g}°",
            pose.x_m, pose.y_m, pose.z_m, pose.roll_deg, pose.pitch_deg, pose.yaw_deg));
    reconcile();
  }
}

Senders::Tap Router::tap() const {
  return
      [&recorder = recorder_](const UdpPacket& packet, Nanos utc) { recorder.push(packet, utc); };
}

Problem Router::note_no_stream(const std::string& whom, Severity severity,
                               const std::string& reason) {
  const std::string name = "no stream for " + whom;
  if (first_error_.empty() && severity == Severity::error) {
    first_error_ = name + ": " + reason;
  }
  return {name, severity, name + ": " + reason};
}

void Router::add_problems(std::vector<Problem>& problems, Nanos now) {
  std::erase_if(refusals_, [&](const auto& each) { return each.second.until < now; });
  for (const auto& [place, refusal] : refusals_) {
    problems.push_back(refusal.problem);
  }
  for (const auto& [name, failure] : rings_.failures()) {
    problems.push_back(note_no_stream(name, Severity::error, failure.reason));
  }
}

}  // namespace lidard
