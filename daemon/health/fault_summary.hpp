#pragma once

#include "daemon/assembly/vitals.hpp"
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

/// For the end of `convert` or a replay. Logs what a stream has dropped and why, and returns how
/// many of those datagrams were sound, so that their points should be in the output.
std::uint64_t report_drops(const StreamVitals& vitals, const Subject& subject);

}  // namespace lidard
