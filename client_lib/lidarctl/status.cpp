#include <fmt/format.h>

#include <ranges>

#include "client_lib/lidarctl/commands.hpp"
#include "client_lib/lidarctl/prometheus.hpp"
#include "shm_protocol/clock.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string text(const Json& value) {
  const std::string result = value.is_string() ? value.get<std::string>() : value.dump();
  return result.empty() || value.is_null() ? "-" : result;
}

void print_table(const Rows& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (const auto& [width, cell] : std::views::zip(widths, row)) {
      width = std::max(width, cell.size());
    }
  }
  fmt::print("\n");
  for (const auto& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) {
      fmt::print("{:<{}}  ", row[i], widths[i]);
    }
    fmt::print("{}\n", row.back());
  }
}

void print_problems(const Json& problems, const std::string& prefix) {
  for (const Json& problem : problems) {
    fmt::print("{}: {}{}\n", text(problem.at("severity")), prefix, text(problem.at("text")));
  }
}

void print_sensors(const Json& sensors) {
  Rows units{{"SENSOR", "STATE", "MODEL", "SERIAL", "ADDRESS", "FIRMWARE", "CONDITIONS"}};
  Rows flows{{"SENSOR", "FRAMES/S", "POINTS/S", "IMU/S", "REAL", "LOST_NETWORK", "SOCKET", "DAEMON",
              "DEVICE_FRAMES"}};
  Rows clocks{{"SENSOR", "OFFSET_S", "DRIFT_PPM", "EPOCH", "CLOCK"}};
  for (const Json& sensor : sensors) {
    const auto cell = [&](const char* path) {
      return text(sensor.value(Json::json_pointer(path), Json()));
    };
    const auto conditions = sensor.at("conditions").get<std::vector<std::string>>();
    units.push_back({cell("/name"), cell("/state"), cell("/model"), cell("/serial"),
                     cell("/address"), cell("/firmware"),
                     text(fmt::format("{}", fmt::join(conditions, ", ")))});
    const auto whole = [&](const char* rate) {
      return fmt::format("{:.0f}", sensor.at("rates").at(rate).get<double>());
    };
    flows.push_back({cell("/name"), cell("/rates/frames"), whole("points"), whole("imu_samples"),
                     fmt::format("{:.0f}%", 100 * sensor.at("real_return_share").get<double>()),
                     cell("/losses/network"), cell("/losses/socket"), cell("/losses/daemon"),
                     cell("/losses/device_frames")});
    if (const Json& clock = sensor.at("clock"); !clock.is_null()) {
      clocks.push_back({cell("/name"), fmt::format("{:+.4f}", clock.at("offset_s").get<double>()),
                        cell("/clock/drift_ppm"), cell("/clock/epoch"), cell("/clock/text")});
    }
  }
  for (const Rows* table : {&units, &flows, &clocks}) {
    if (table->size() > 1) {
      print_table(*table);
    }
  }
}

/// Leaves out those that took no time.
std::string stage_times(const Json& stream) {
  std::vector<std::string> parts;
  const Json stages = stream.value("stages_us", Json::object());
  for (const auto& stage : stages.items()) {
    if (stage.value() != 0) {
      parts.push_back(stage.key() + " " + text(stage.value()));
    }
  }
  return text(fmt::format("{}", fmt::join(parts, ", ")));
}

void print_streams(const Json& streams) {
  Rows rows{
      {"STREAM", "FRAMES", "LATENCY_US_P50", "P99", "MAX", "FILTERED", "MISSING", "STAGES_US"}};
  for (const Json& stream : streams) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const char* path : {"/name", "/frames", "/latency_us/p50", "/latency_us/p99",
                             "/latency_us/max", "/counters/filtered"}) {
      row.push_back(text(stream.value(Json::json_pointer(path), Json())));
    }
    const auto missing = stream.value("missing_sensors", std::vector<std::string>());
    row.push_back(text(fmt::format("{}", fmt::join(missing, ","))));
    row.push_back(stage_times(stream));
  }
  if (rows.size() > 1) {
    print_table(rows);
  }
}

void print_for_people(const Json& health) {
  fmt::print("{}: {}\ninstance {}, device {}, up {} s\n",
             health.at("healthy").get<bool>() ? "healthy" : "NOT HEALTHY",
             text(health.at("summary")), text(health.at("instance")), text(health.at("device")),
             text(health.at("uptime_s")));
  print_problems(health.at("problems"), "");
  for (const char* kind : {"sensors", "streams"}) {
    for (const Json& each : health.at(kind)) {
      print_problems(each.value("problems", Json::array()), text(each.at("name")) + ": ");
    }
  }
  print_sensors(health.at("sensors"));
  print_streams(health.at("streams"));
}

}  // namespace

int status(const Target& target, StatusFormat format) {
  const std::optional<HealthReport> report = read_health(target.instance, target.trusted_uid);
  if (!report) {
    if (format == StatusFormat::prometheus) {
      fmt::print("{}", prometheus_down(target.instance));
    }
    throw std::runtime_error("no lidard is running as instance " + quote(target.instance));
  }
  Json health = Json::parse(report->json);
  if (const Nanos age = utc_now() - report->written; report->is_stale()) {
    health["healthy"] = false;
    health["summary"] =
        fmt::format("lidard has not answered for {} s; these figures are that old", age / 1s);
  }
  if (format == StatusFormat::json) {
    fmt::print("{}\n", health.dump());
  } else if (format == StatusFormat::prometheus) {
    fmt::print("{}", to_prometheus(health));
  } else {
    print_for_people(health);
  }
  return health.at("healthy").get<bool>() ? 0 : 1;
}

}  // namespace lidard
