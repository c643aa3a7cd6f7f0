#pragma once

#include <mutex>

#include "daemon/assembly/senders.hpp"
#include "daemon/pipeline/sensor_streams.hpp"
#include "daemon/service/roster.hpp"

namespace lidard {

/// The daemon's sensors, each with its rings, whichever way their data comes. For any thread.
/// What feeds them must stop before this is destroyed.
class Sensors {
 public:
  /// Makes the rings of the listed sensors now, so that readers find them and errors come early.
  Sensors(std::string instance, const Config& config, Compute& compute, bool wait_for_device);
  Sensors(const Sensors&) = delete;
  Sensors& operator=(const Sensors&) = delete;
  /// Logs the totals.
  ~Sensors();

  std::optional<SensorConfig> identify(const std::string& serial, Ipv4 address) const;

  /// The sensor's, or new ones to pass to `admit` if it has no rings yet.
  std::shared_ptr<Counters> counters_for(const std::string& name) const;

  /// The unit's feed, with rings made if need be. Null, with the reason logged, if it gets none.
  std::shared_ptr<SensorFeed> admit(const std::string& serial, Ipv4 address,
                                    const gen1::Model* announced,
                                    std::shared_ptr<Counters> counters);

  /// For a port or a file on which any sensor may turn up.
  Senders make_senders();

  /// Of traffic that belongs to no sensor.
  const std::shared_ptr<Counters>& unowned() const { return unowned_; }

  /// Logs what has gone wrong since the last call.
  void log_faults();

 private:
  struct Entry {
    std::shared_ptr<Counters> counters;
    std::shared_ptr<SensorStreams> streams;
    std::shared_ptr<SensorFeed> feed;
    Counts logged{};
  };

  Entry& open(const SensorConfig& sensor, const gen1::Model* model,
              std::shared_ptr<Counters> counters);

  std::string instance_;
  AssemblyRules rules_;
  Compute& compute_;
  bool wait_for_device_;
  std::shared_ptr<Counters> unowned_ = std::make_shared<Counters>();
  mutable std::mutex mutex_;
  Roster roster_;
  std::map<std::string, Entry> entries_;
  Counts unowned_logged_{};
};

}  // namespace lidard
