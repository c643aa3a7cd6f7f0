#include "daemon/service/sensors.hpp"

#include <spdlog/spdlog.h>

namespace lidard {

Sensors::Sensors(std::string instance, const Config& config, Compute& compute, bool wait_for_device)
    : instance_(std::move(instance)),
      rules_(config.rules),
      compute_(compute),
      wait_for_device_(wait_for_device),
      roster_(config.sensors) {
  try {
    for (const SensorConfig& sensor : config.sensors) {
      open(sensor, sensor.model, std::make_shared<Counters>());
    }
  } catch (...) {
    compute_.drain();
    throw;
  }
}

Sensors::~Sensors() {
  compute_.drain();
  for (const auto& [name, entry] : entries_) {
    const std::string totals = describe_growth(entry.counters->snapshot());
    if (!totals.empty()) {
      spdlog::info("{}: in total {}; a frame's {}", name, totals,
                   to_string(entry.streams->stage_times()));
    }
  }
  if (const std::string totals = describe_growth(unowned_->snapshot()); !totals.empty()) {
    spdlog::info("other traffic: in total {}", totals);
  }
}

Sensors::Entry& Sensors::open(const SensorConfig& sensor, const gen1::Model* model,
                              std::shared_ptr<Counters> counters) {
  if (entries_.size() == max_sensors) {
    throw std::runtime_error(fmt::format("the limit of {} sensors is reached", max_sensors));
  }
  const StreamPlan plan{.instance = instance_,
                        .name = sensor.name,
                        .order = static_cast<std::uint32_t>(entries_.size()),
                        .rules = rules_,
                        .model = model,
                        .pose = sensor.pose,
                        .imu = sensor.settings.imu,
                        .wait_for_device = wait_for_device_};
  auto streams = std::make_shared<SensorStreams>(plan, compute_, counters);
  auto feed = std::make_shared<SensorFeed>(rules_, model, streams, counters);
  return entries_[sensor.name] = {std::move(counters), std::move(streams), std::move(feed)};
}

std::optional<SensorConfig> Sensors::identify(const std::string& serial, Ipv4 address) const {
  const std::lock_guard lock(mutex_);
  return roster_.identify(serial, address);
}

std::shared_ptr<Counters> Sensors::counters_for(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(name);
  return found == entries_.end() ? std::make_shared<Counters>() : found->second.counters;
}

std::shared_ptr<SensorFeed> Sensors::admit(const std::string& serial, Ipv4 address,
                                           const gen1::Model* announced,
                                           std::shared_ptr<Counters> counters) {
  const std::lock_guard lock(mutex_);
  try {
    const std::optional<SensorConfig> sensor = roster_.identify(serial, address);
    if (!sensor) {
      throw std::runtime_error("it is not in the config");
    }
    roster_.confirm(serial, address);
    const auto found = entries_.find(sensor->name);
    return found != entries_.end() ? found->second.feed
                                   : open(*sensor, announced, std::move(counters)).feed;
  } catch (const std::runtime_error& error) {
    spdlog::error("ignoring the sensor at {}: {}", to_string(address), error.what());
    return nullptr;
  }
}

Senders Sensors::make_senders() {
  return Senders(unowned_, [this](Ipv4 address) {
    std::shared_ptr<SensorFeed> feed = admit("", address, nullptr, std::make_shared<Counters>());
    if (const auto sensor = identify("", address); sensor && feed) {
      spdlog::info("{}: taking the data from {}", sensor->name, to_string(address));
    }
    return feed;
  });
}

void Sensors::log_faults() {
  const auto log = [](const std::string& name, const Counters& counters, Counts& logged) {
    const Counts now = counters.snapshot();
    if (const std::string faults = describe_growth(now, logged, Count::lost); !faults.empty()) {
      spdlog::warn("{}: since the last report {}", name, faults);
    }
    logged = now;
  };
  const std::lock_guard lock(mutex_);
  for (auto& [name, entry] : entries_) {
    log(name, *entry.counters, entry.logged);
  }
  log("other traffic", *unowned_, unowned_logged_);
}

}  // namespace lidard
