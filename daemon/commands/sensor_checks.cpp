#include "daemon/commands/sensor_checks.hpp"

#include <fmt/format.h>

#include <lidard/frame.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "daemon/config/sensor_matcher.hpp"
#include "daemon/drivers/connector.hpp"
#include "daemon/net/poller.hpp"
#include "shm_protocol/names.hpp"
#include "shm_protocol/stream_follower.hpp"

namespace lidard {
namespace {

using enum Finding::Verdict;

/// What the running daemon says of each of its sensors that it has a word on, by name.
std::map<std::string, Finding> ask_daemon(const std::string& instance) {
  std::string text;
  StreamFollower(instance, std::string(health_stream), std::nullopt)
      .read({.deadline = steady_now() + 1s, .latest = true, .retry = true},
            [&](const lidard_frame& frame) {
              const auto bytes = FrameView(frame).section<std::uint8_t>("json");
              text.assign(bytes.begin(), bytes.end());
            });
  const auto health = nlohmann::json::parse(text, nullptr, false);
  std::map<std::string, Finding> findings;
  for (const auto& sensor : health.is_object() ? health.at("sensors") : nlohmann::json()) {
    const std::string name = sensor.at("name");
    const std::string state = sensor.at("state");
    std::string cause;  // The last error; for a silent sensor, else the last warning.
    bool is_error = false;
    for (const auto& problem : sensor.at("problems")) {
      if (problem.at("severity") == "error" || (state == "silent" && !is_error)) {
        cause = problem.at("text");
        is_error = problem.at("severity") == "error";
      }
    }
    if (!cause.empty()) {
      findings.try_emplace(name, fault, "sensor", fmt::format("{}: {}", name, cause));
    } else if (state != "waiting") {
      findings.try_emplace(name, state == "streaming" || state == "standby" ? ok : note, "sensor",
                           fmt::format("lidard has {}, in the state {}", name, state));
    }
  }
  return findings;
}

class SensorChecks {
 public:
  SensorChecks(const Config& config, const std::string& instance, bool daemon_runs)
      : config_(config), instance_(instance), daemon_runs_(daemon_runs) {}

  std::vector<Finding> run() {
    if (const auto complaint = network_.explain_missing(config_.own_address())) {
      findings_.push_back({fault, "network", *complaint});
    }
    if (!config_.listen) {
      search();
    } else if (!daemon_runs_) {
      listen(*config_.listen);
    }
    const auto of_daemon = daemon_runs_ ? ask_daemon(instance_) : std::map<std::string, Finding>();
    for (const SensorConfig& sensor : config_.sensors) {
      if (const auto known = of_daemon.find(sensor.name); known != of_daemon.end()) {
        findings_.push_back(known->second);
      } else if (!found_.contains(sensor.name)) {
        findings_.push_back(explain(sensor));
      }
    }
    return std::move(findings_);
  }

 private:
  void listen(const Endpoint& place) {
    const DataSocket socket(place);
    findings_.push_back({ok, "port", fmt::format("UDP port {} is free", socket.port())});
    for (const InterfaceAddress& each : network_.addresses) {
      if (config_.listens_to_a_group() &&
          (config_.address.is_any() || network_.find(config_.address) == &each)) {
        socket.socket().join(each.subnet.address);
      }
    }
    Poller poller;
    poller.watch(socket.fd(), true);
    for (const Nanos end = steady_now() + 2s;
         found_.size() < config_.sensors.size() && steady_now() < end;) {
      poller.wait(end);
      if (const auto datagram = socket.socket().receive()) {
        for (const SensorConfig& sensor : config_.sensors) {
          if (sensor.address.value_or(datagram->from.address) == datagram->from.address) {
            found_.insert(sensor.name);
          }
        }
      }
    }
  }

  void search() {
    const SearchResult result = search_with_all_drivers(config_.address, config_.sensors);
    for (const std::string& failure : result.failures) {
      findings_.push_back({fault, "port", failure});
    }
    std::map<std::string, Ipv4> taken_by_serial;
    for (const FoundUnit& unit : result.units) {
      const std::optional<SensorConfig> sensor = check_unit(unit);
      if (!sensor || (sensor->address && sensor->serial.empty())) {
        continue;
      }
      if (const auto [first, is_new] = taken_by_serial.emplace(unit.serial, unit.address);
          !is_new) {
        findings_.push_back(
            {fault, "network", explain_shared_serial(unit.serial, first->second, unit.address)});
      }
    }
    if (!result.units.empty() || !config_.sensors.empty()) {
      return;
    }
    findings_.push_back(
        daemon_runs_
            ? Finding{note, "network",
                      "no unit is looking for a host; lidarctl status shows those that lidard has"}
            : Finding{
                  fault, "network",
                  fmt::format("no unit announces itself or answers: check the cable, the power, "
                              "that the firewall lets in UDP ports {}, and that no other host "
                              "has it",
                              result.ports)});
  }

  /// Returns the sensor that the daemon would make of it.
  std::optional<SensorConfig> check_unit(const FoundUnit& unit) {
    std::optional<SensorConfig> sensor =
        SensorMatcher(config_.sensors).identify({{unit.address}, false, unit.serial});
    if (sensor && unit.needs_listing && sensor->serial.empty() && !sensor->address &&
        !sensor->model) {
      sensor.reset();
    }
    const std::string where = fmt::format("{} at {}", unit.serial, to_string(unit.address));
    if (const auto path = network_.path_to(unit.address, config_.address, unit.heard_on)) {
      findings_.push_back({ok, "network",
                           fmt::format("{} is reached from {} on {}", where, to_string(path->host),
                                       interface_name(path->interface))});
    } else {
      findings_.push_back(
          {fault, "network",
           fmt::format("{} is at {}: {}", unit.serial, to_string(unit.address),
                       network_.explain_unreachable(config_.address, unit.heard_on))});
    }
    has_hub_ = has_hub_ || !unit.advice.empty();
    if (sensor) {
      found_.insert(sensor->name);
    } else if (unit.advice.empty()) {
      unlisted_.push_back(unit);
      // With no list, the user surely wants the unit. With one, it may be another host's.
      findings_.push_back({config_.sensors.empty() ? fault : note, "sensor",
                           fmt::format("the {} {} is not in the config; {}", unit.model, where,
                                       how_to_list(unit.serial))});
    }
    return sensor;
  }

  Finding explain(const SensorConfig& sensor) const {
    if (config_.listen) {
      return {fault, "sensor", sensor.name + ": " + explain_no_data(sensor, *config_.listen)};
    }
    if (has_hub_ && (sensor.slot != 0 || !sensor.address)) {
      return {note, "sensor",
              sensor.name + " may be on the Hub, which names its LiDARs only to a running lidard"};
    }
    return {fault, "network",
            sensor.name + ": " + explain_absence(sensor, unlisted_, config_.address, network_)};
  }

  const Config& config_;
  const std::string& instance_;
  bool daemon_runs_;
  HostNetwork network_ = HostNetwork::read();
  std::set<std::string> found_;  ///< The names of the listed sensors that have shown themselves.
  std::vector<FoundUnit> unlisted_;
  bool has_hub_ = false;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> check_sensors(const Config& config, const std::string& instance,
                                   bool daemon_runs) {
  return SensorChecks(config, instance, daemon_runs).run();
}

}  // namespace lidard
