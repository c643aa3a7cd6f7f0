// What the daemon tells of its sensors and streams: their health, their drops and their totals.
#pragma once

#include "daemon/health/sensor_monitor.hpp"
#include "daemon/health/stream_monitor.hpp"
#include "daemon/service/router.hpp"

namespace lidard {

class Monitors {
 public:
  using DataSources = std::span<const std::unique_ptr<DataSource>>;

  /// Fills in the sensors and the streams.
  void look(const Router& router, DataSources sources, Health& health, Nanos now);

 private:
  // Each lasts as long as the vitals that it watches.
  std::map<std::shared_ptr<Vitals>, SensorMonitor> sensors_;
  std::map<std::shared_ptr<StreamVitals>, StreamMonitor> streams_;
};

void log_totals(const Router& router);

/// For the end of a replay. Logs what was dropped, and throws if sound data was among it.
void require_whole_output(const Router& router);

}  // namespace lidard
