// docs/health.md describes this document.
#include <nlohmann/json.hpp>

#include <ranges>

#include "daemon/health/health.hpp"
#include "shm_protocol/frame_layout.hpp"

namespace lidard {
namespace {

using Json = nlohmann::ordered_json;

double rounded(double value, double steps_per_unit) {
  return std::round(value * steps_per_unit) / steps_per_unit;
}

Json to_json(const std::vector<Problem>& problems) {
  Json list = Json::array();
  for (const Problem& problem : problems) {
    list.push_back({{"name", problem.name},
                    {"severity", problem.severity == Severity::error ? "error" : "warning"},
                    {"text", problem.text}});
  }
  return list;
}

Json to_json(const Counts& counts) {
  Json object;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    object[std::string(name_of(static_cast<Count>(i)))] = counts[i];
  }
  return object;
}

Json to_json(const Level& level) {
  // Adding zero turns -0 into 0.
  return {{"roll_deg", rounded(level.roll_deg, 10) + 0.0},
          {"pitch_deg", rounded(level.pitch_deg, 10) + 0.0},
          {"off_deg", rounded(level.off_deg, 10)}};
}

/// What is missing from frames and was dropped nowhere on this machine is the network's loss.
Json losses_by_place(const Counters& counters) {
  const std::uint64_t socket = counters[Count::socket_overflow];
  const std::uint64_t daemon =
      counters[Count::late] + counters[Count::stray] + counters[Count::surplus];
  const std::uint64_t lost = counters[Count::lost];
  return {{"network", lost - std::min(lost, socket + daemon)},
          {"socket", socket},
          {"daemon", daemon},
          {"device_frames", counters[Count::dropped_frames]}};
}

Json clock_json(const Vitals& vitals) {
  if (vitals[Count::datagrams] == 0) {
    return nullptr;
  }
  const ClockReport clock = vitals.clock.get();
  return {{"source", time_source_name(clock.source)},
          {"sync", time_sync_name(clock.sync)},
          {"text", describe(clock)},
          {"offset_s", rounded(to_seconds(clock.offset), 1e6)},
          {"drift_ppm", rounded(clock.drift_ppm, 10)},
          {"epoch", clock.epoch}};
}

Json sensor_json(const SensorHealth& sensor) {
  const Vitals& vitals = *sensor.vitals;
  return {{"name", sensor.subject.sensor},
          {"state", to_string(sensor.state)},
          {"model", sensor.model},
          {"serial", sensor.subject.serial},
          {"address", sensor.address},
          {"firmware", sensor.link.firmware},
          {"data_port", sensor.link.data_port},
          {"status_word",
           sensor.state == SensorState::streaming ? vitals.status.load() : sensor.link.status},
          {"temperature_c", sensor.link.temperature_c ? Json(*sensor.link.temperature_c) : Json()},
          {"conditions", sensor.conditions},
          {"problems", to_json(sensor.problems)},
          {"rates",
           {{"datagrams", rounded(sensor.rates.datagrams, 1)},
            {"points", rounded(sensor.rates.points, 1)},
            {"frames", rounded(sensor.rates.frames, 10)},
            {"imu_samples", rounded(sensor.rates.imu_samples, 1)}}},
          {"real_return_share", rounded(sensor.rates.real_return_share, 1000)},
          {"clock", clock_json(vitals)},
          {"level", sensor.level ? to_json(*sensor.level) : Json()},
          {"losses", losses_by_place(vitals)},
          {"counters", to_json(vitals.snapshot())}};
}

Json stream_json(const std::string& name, std::uint64_t frames, const Latencies& latencies) {
  const Latencies::Summary latency = latencies.summary();
  return {
      {"name", name},
      {"frames", frames},
      {"latency_us", {{"p50", latency.p50_us}, {"p99", latency.p99_us}, {"max", latency.max_us}}}};
}

Json point_stream_json(const StreamHealth& stream) {
  const StreamVitals& vitals = *stream.vitals;
  Json json = stream_json(stream.name, vitals[Count::frames], vitals.point_latencies);
  // These are there even if they have not run.
  for (const char* stage : {"upload", "compact", "collate", "gather", "scan", "voxel", "mesh",
                            "project", "guided", "organise", "tensor", "download"}) {
    json["stages_us"][stage] = 0;
  }
  const StageTimes times = vitals.stage_times.get();
  for (const auto& [stage, time] : times.each) {
    json["stages_us"][std::string(stage)] = time / 1us;
  }
  json["sensors"] = stream.sensors;
  json["missing_sensors"] = Json::array();
  for (const auto& [bit, sensor] : std::views::enumerate(stream.sensors)) {
    if ((vitals.missing_sensors >> bit & 1U) != 0) {
      json["missing_sensors"].push_back(sensor);
    }
  }
  for (const Count count :
       {Count::points, Count::filtered, Count::not_deskewed, Count::late, Count::dropped_frames}) {
    json["counters"][std::string(name_of(count))] = vitals[count];
  }
  if (!stream.camera.empty()) {
    json["camera"] = {{"name", stream.camera},
                      {"size", stream.camera_size},
                      {"frames_with_image", vitals[Count::with_image]}};
  }
  json["problems"] = to_json(stream.problems);
  return json;
}

}  // namespace

std::string Health::to_json() const {
  Json document{{"instance", instance},
                {"healthy", is_healthy()},
                {"summary", summary()},
                {"device", device},
                {"uptime_s", uptime / 1s},
                {"problems", lidard::to_json(problems)},
                {"sensors", Json::array()},
                {"streams", Json::array()},
                {"other_traffic", lidard::to_json(other_traffic)}};
  for (const SensorHealth& sensor : sensors) {
    const Vitals& vitals = *sensor.vitals;
    const std::string& name = sensor.subject.sensor;
    document["sensors"].push_back(sensor_json(sensor));
    document["streams"].push_back(point_stream_json({name, {name}, {}, sensor.vitals}));
    if (sensor.has_imu_stream) {
      document["streams"].push_back(
          stream_json(name + ".imu", vitals[Count::imu_samples], vitals.imu_latencies));
    }
  }
  for (const StreamHealth& stream : streams) {
    document["streams"].push_back(point_stream_json(stream));
  }
  // A driver's name or message may not be UTF-8.
  return document.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace lidard
