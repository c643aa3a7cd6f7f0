#pragma once

#include "daemon/assembly/counters.hpp"
#include "daemon/log/logging.hpp"

namespace lidard {

/// Logs the counters of things gone wrong, with advice: at once, and then at most once a minute.
class FaultSummary {
 public:
  void update(const Counts& counts, const Subject& subject, Nanos now);

 private:
  Counts logged_{};
  Nanos quiet_until_ = Nanos::min();
};

}  // namespace lidard
