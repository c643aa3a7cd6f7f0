#pragma once

#include "daemon/assembly/vitals.hpp"
#include "daemon/base/logging.hpp"

namespace lidard {

/// Logs the counters of things gone wrong, with advice. Each cause is logged at once, and then at
/// most once a minute, whatever the others do.
class FaultSummary {
 public:
  void update(const Counts& counts, const Subject& subject, Nanos now);

 private:
  struct Report {
    Counts counts{};
    Nanos quiet_until = Nanos::min();
  };

  std::vector<Report> reports_;  ///< The last of each cause.
};

/// What a counter of things gone wrong means, and what to do about it.
std::string_view advice_on(Count count);

/// For the end of `convert` or a replay. Logs what a stream has dropped and why, and returns how
/// many of those datagrams were sound, so that their points should be in the output.
std::uint64_t report_drops(const StreamVitals& vitals, const Subject& subject);

}  // namespace lidard
