#include "daemon/health/health.hpp"

#include <fmt/format.h>

#include <utility>

namespace lidard {
namespace {

bool has_error(const std::vector<Problem>& problems) {
  return std::ranges::contains(problems, Severity::error, &Problem::severity);
}

}  // namespace

std::string_view to_string(SensorState state) {
  constexpr std::array<std::string_view, 7> names{"waiting", "connecting", "waking",   "standby",
                                                  "error",   "silent",     "streaming"};
  return names.at(std::to_underlying(state));
}

std::string describe(const ClockReport& clock) {
  if (clock.source == LIDARD_TIME_UNSYNCED) {
    return "not synced; host times are estimated from arrivals";
  }
  constexpr std::array<std::string_view, 6> sources{"", "PTP", "GPS", "PPS", "", "NTP"};
  const std::string_view source = sources.at(clock.source);
  if (clock.sync != LIDARD_SYNC_LOCKED) {
    return fmt::format("claims {} sync, but disagrees with this host", source);
  }
  const auto seconds = std::chrono::round<std::chrono::seconds>(clock.offset).count();
  return clock.source == LIDARD_TIME_PPS || seconds == 0
             ? fmt::format("synced by {}, in step with this host", source)
             : fmt::format("synced by {}, in step with this host at UTC{:+} s", source, seconds);
}

bool Health::is_healthy() const {
  return !sensors.empty() && !has_error(problems) &&
         std::ranges::none_of(streams, has_error, &StreamHealth::problems) &&
         std::ranges::all_of(sensors, [](const SensorHealth& sensor) {
           return (sensor.state == SensorState::streaming ||
                   sensor.state == SensorState::standby) &&
                  !has_error(sensor.problems);
         });
}

std::string Health::summary() const {
  std::vector<std::string> parts;
  parts.reserve(problems.size() + sensors.size() + 1);
  for (const Problem& problem : problems) {
    parts.push_back(problem.name);
  }
  for (const SensorHealth& sensor : sensors) {
    std::vector<std::string_view> words;
    if (sensor.state != SensorState::streaming) {
      words.push_back(to_string(sensor.state));
    }
    for (const Problem& problem : sensor.problems) {
      words.emplace_back(problem.name);
    }
    if (!words.empty()) {
      parts.push_back(fmt::format("{}: {}", sensor.subject.sensor, fmt::join(words, ", ")));
    }
  }
  for (const StreamHealth& stream : streams) {
    for (const Problem& problem : stream.problems) {
      parts.push_back(stream.name + ": " + problem.name);
    }
  }
  const auto streaming = std::ranges::count(sensors, SensorState::streaming, &SensorHealth::state);
  parts.insert(parts.begin(), sensors.empty() ? "no sensor found yet"
                                              : fmt::format("{} of {} sensors streaming on {}",
                                                            streaming, sensors.size(), device));
  return fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace lidard
