// What Sensors tells of its sensors and streams: their health, their drops and their totals.
#include <fmt/core.h>

#include "daemon/service/sensors.hpp"

namespace lidard {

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

void Sensors::require_whole_output() const {
  const std::scoped_lock lock(mutex_);
  std::uint64_t dropped = 0;
  for (const auto& [name, entry] : entries_) {
    dropped = std::max(dropped, report_drops(*entry.vitals, {name}));
  }
  for (const auto& [name, view] : views_) {
    dropped = std::max(dropped, report_drops(*view.vitals, {.stream = name}));
  }
  for (const auto& [whom, refusal] : refusals_) {
    if (refusal.problem.severity == Severity::error) {
      throw std::runtime_error("the replay is incomplete: " + refusal.problem.text);
    }
  }
  if (dropped > 0) {
    throw std::runtime_error(fmt::format(
        "the replay is incomplete: a stream has dropped {} datagrams; for those that come out of "
        "order, raise grace_ms",
        dropped));
  }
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
