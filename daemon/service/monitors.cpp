#include "daemon/service/monitors.hpp"

namespace lidard {
namespace {

std::optional<LinkReport> link_of(const std::string& name, Monitors::DataSources sources) {
  for (const auto& source : sources) {
    if (std::optional<LinkReport> report = source->report(name)) {
      return report;
    }
  }
  return std::nullopt;
}

std::string ask_why_absent(const SensorConfig& sensor, Monitors::DataSources sources) {
  try {
    for (const auto& source : sources) {
      if (std::string text = source->explain_absence(sensor); !text.empty()) {
        return text;
      }
    }
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "none of its data has come";
}

}  // namespace

void Monitors::look(const Router& router, DataSources sources, Health& health, Nanos now) {
  const std::map<std::string, Ring>& rings = router.rings().running();
  decltype(sensors_) sensors;
  for (const auto& [name, sensor] : router.sensors().by_name()) {
    const SensorConfig& config = sensor.config;
    const UnitFacts unit =
        sensor.unit.value_or(UnitFacts{{config.address.value_or(Ipv4{})}, false, config.serial});
    const Model* model = unit.model ? unit.model : config.model;
    const bool is_only_heard = sensor.unit && (unit.serial.empty() || unit.stored_pose);
    SensorHealth& entry = health.sensors.emplace_back(SensorHealth{
        .subject = {name, unit.serial},
        .address = unit.sender.address.is_any() ? "" : to_string(unit.sender.address),
        .model = model ? std::string(model->name) : "",
        .has_imu_stream = rings.contains(imu_stream_name(name)),
        .link =
            link_of(name, sources)
                .value_or(LinkReport{is_only_heard ? SensorState::silent : SensorState::waiting}),
        .pose = sensor.source().pose,
        .vitals = sensor.vitals});
    sensors.insert(sensors_.extract(sensor.vitals));
    sensors[sensor.vitals].look(*sensor.vitals, entry, now, [&] {
      SensorConfig sought = config;  // One that is not listed is sought where it was.
      if (config.serial.empty() && !config.address && !unit.sender.address.is_any()) {
        sought.address = unit.sender.address;
      }
      return ask_why_absent(sought, sources);
    });
  }
  sensors_ = std::move(sensors);

  decltype(streams_) streams;
  for (const auto& [name, ring] : rings) {
    const StreamSpec& spec = ring.spec;
    if (spec.kind != StreamSpec::Kind::configured) {
      continue;
    }
    StreamHealth& entry =
        health.streams.emplace_back(StreamHealth{.name = name, .vitals = spec.vitals});
    std::ranges::transform(spec.sources, std::back_inserter(entry.sensors), &Source::name);
    if (const std::optional<Camera>& camera = spec.recipe.camera) {
      entry.camera = camera->name;
      entry.camera_size = {camera->lens.size.width, camera->lens.size.height};
    }
    streams.insert(streams_.extract(spec.vitals));
    streams[spec.vitals].look(entry, now);
  }
  streams_ = std::move(streams);
  health.other_traffic = router.unowned()->snapshot();
}

void log_totals(const Router& router) {
  for (const auto& [name, sensor] : router.sensors().by_name()) {
    if (const std::string totals = describe_growth(sensor.vitals->snapshot()); !totals.empty()) {
      log(Severity::info, {name, sensor.unit ? sensor.unit->serial : ""}, "in total " + totals);
    }
  }
  for (const auto& [name, view] : router.sensors().views()) {
    if (const std::string totals = describe_growth(view.vitals->snapshot()); !totals.empty()) {
      log(Severity::info, {.stream = name}, "in total " + totals);
    }
  }
  if (const std::string totals = describe_growth(router.unowned()->snapshot()); !totals.empty()) {
    log(Severity::info, {}, "other traffic: in total " + totals);
  }
}

void require_whole_output(const Router& router) {
  std::uint64_t dropped = 0;
  for (const auto& [name, sensor] : router.sensors().by_name()) {
    dropped = std::max(dropped, report_drops(*sensor.vitals, {name}));
  }
  for (const auto& [name, view] : router.sensors().views()) {
    dropped = std::max(dropped, report_drops(*view.vitals, {.stream = name}));
  }
  if (!router.first_error().empty()) {
    throw std::runtime_error("the replay is incomplete: " + router.first_error());
  }
  for (const auto& [name, ring] : router.rings().running()) {
    if (const std::uint64_t frames = (*ring.spec.vitals)[Count::dropped_frames]; frames > 0) {
      throw std::runtime_error(
          fmt::format("the replay is incomplete: {} frames of {} could not be made", frames, name));
    }
  }
  if (dropped > 0) {
    throw std::runtime_error(fmt::format(
        "the replay is incomplete: a stream has dropped {} datagrams; for those that come out of "
        "order, raise grace_ms",
        dropped));
  }
}

}  // namespace lidard
