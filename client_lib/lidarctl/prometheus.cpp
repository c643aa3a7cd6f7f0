#include "client_lib/lidarctl/prometheus.hpp"

#include <fmt/core.h>

namespace lidard {
namespace {

using Labels = std::vector<std::pair<std::string, std::string>>;

std::string escaped(const std::string& value) {
  std::string result;
  for (const char c : value) {
    result += c == '\\' || c == '"' || c == '\n' ? "\\" : "";
    result += c == '\n' ? 'n' : c;
  }
  return result;
}

/// Keeps each metric's samples together, as the format demands.
class Metrics {
 public:
  explicit Metrics(std::string instance) : instance_(std::move(instance)) {}

  /// A name that ends in _total is a counter.
  void add(const std::string& name, std::string_view help, const Labels& labels, double value) {
    std::string& family = families_[name];
    if (family.empty()) {
      family = fmt::format("# HELP lidard_{0} {1}\n# TYPE lidard_{0} {2}\n", name, help,
                           name.ends_with("_total") ? "counter" : "gauge");
    }
    // Prometheus keeps the label "instance" for itself.
    family += fmt::format("lidard_{}{{daemon=\"{}\"", name, escaped(instance_));
    for (const auto& [key, label] : labels) {
      family += fmt::format(",{}=\"{}\"", key, escaped(label));
    }
    family += fmt::format("}} {}\n", value);
  }

  /// A sample for each member of `object`, whose key becomes the label `key_label`.
  void add_each(const std::string& name, std::string_view help, Labels labels,
                const std::string& key_label, const Json& object, double divisor = 1) {
    labels.emplace_back(key_label, "");
    for (const auto& member : object.items()) {
      labels.back().second = member.key();
      add(name, help, labels, member.value().get<double>() / divisor);
    }
  }

  /// `whose` are the labels that name the sensor or the stream.
  void add_problems(const Labels& whose, const Json& problems) {
    for (const Json& problem : problems) {
      Labels labels = whose;
      labels.emplace_back("name", problem.at("name"));
      labels.emplace_back("severity", problem.at("severity"));
      add("problem", "Present while the problem is.", labels, 1);
    }
  }

  std::string text() const {
    std::string all;
    for (const auto& [name, family] : families_) {
      all += family;
    }
    return all;
  }

 private:
  std::string instance_;
  std::map<std::string, std::string> families_;
};

constexpr std::string_view up_help = "Whether the daemon runs.";

void add_sensor(Metrics& metrics, const Json& sensor) {
  const Labels name{{"sensor", sensor.at("name")}};
  Labels info = name;
  for (const char* key : {"state", "model", "serial", "address", "firmware"}) {
    info.emplace_back(key, sensor.at(key));
  }
  metrics.add("sensor_info", "The sensor's state and identity.", info, 1);
  metrics.add("sensor_streaming", "Whether frames flow.", name,
              sensor.at("state") == "streaming" ? 1 : 0);
  metrics.add("sensor_real_return_ratio", "The share of returns that are not empty.", name,
              sensor.at("real_return_share"));
  metrics.add_each("sensor_events_total", "The sensor's counters.", name, "event",
                   sensor.at("counters"));
  metrics.add_each("sensor_losses", "Losses so far, by where they happened.", name, "place",
                   sensor.at("losses"));
  metrics.add_problems(name, sensor.at("problems"));
  if (const Json temperature = sensor.value("temperature_c", Json()); !temperature.is_null()) {
    metrics.add("sensor_temperature_celsius", "Of the unit's core.", name, temperature);
  }
  if (const Json& clock = sensor.at("clock"); !clock.is_null()) {
    metrics.add("sensor_clock_offset_seconds", "The sensor's time minus the host's UTC.", name,
                clock.at("offset_s"));
    metrics.add("sensor_clock_drift_ratio", "How fast the sensor's clock runs against the host's.",
                name, clock.at("drift_ppm").get<double>() / 1e6);
    metrics.add("sensor_clock_locked", "Whether a synced clock agrees with the host's.", name,
                clock.at("sync") == "locked" ? 1 : 0);
  }
}

}  // namespace

std::string prometheus_down(const std::string& instance) {
  Metrics metrics(instance);
  metrics.add("up", up_help, {}, 0);
  return metrics.text();
}

std::string to_prometheus(const Json& health) {
  Metrics metrics(health.at("instance"));
  metrics.add("up", up_help, {}, 1);
  metrics.add("healthy", "Whether every sensor streams, with no error.", {},
              health.at("healthy").get<bool>() ? 1 : 0);
  metrics.add("uptime_seconds", "Since the daemon's start.", {}, health.at("uptime_s"));
  metrics.add("device_info", "The compute device in use.", {{"device", health.at("device")}}, 1);
  metrics.add_each("other_traffic_events_total", "Counters of what belongs to no sensor.", {},
                   "event", health.at("other_traffic"));
  metrics.add_problems({{"sensor", ""}}, health.at("problems"));
  for (const Json& sensor : health.at("sensors")) {
    add_sensor(metrics, sensor);
  }
  for (const Json& stream : health.at("streams")) {
    const Labels name{{"stream", stream.at("name")}};
    metrics.add("stream_frames_total", "Frames published.", name, stream.at("frames"));
    metrics.add_each("stream_latency_seconds",
                     "From receipt to publication, over the last 256 frames.", name, "statistic",
                     stream.at("latency_us"), 1e6);
    metrics.add_each("stream_stage_seconds", "Of the last frame that was timed.", name, "stage",
                     stream.value("stages_us", Json::object()), 1e6);
    metrics.add_each("stream_events_total", "The stream's counters.", name, "event",
                     stream.value("counters", Json::object()));
    metrics.add_problems(name, stream.value("problems", Json::array()));
    if (stream.contains("missing_sensors")) {
      metrics.add("stream_missing_sensors", "How many the last frame lacked.", name,
                  static_cast<double>(stream.at("missing_sensors").size()));
    }
  }
  return metrics.text();
}

}  // namespace lidard
