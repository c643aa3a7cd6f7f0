#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "daemon/base/logging.hpp"
#include "shm_protocol/clock.hpp"

namespace lidard {

struct Problem {
  std::string name;  ///< Short, and the same for as long as the problem is.
  Severity severity;
  std::string text;  ///< What is wrong and what to do.
};

/// Logs a problem when it begins, and when it has been gone for half a minute. One that comes and
/// goes therefore makes two entries, not a flood.
class ProblemLog {
 public:
  void update(const std::vector<Problem>& present, const Subject& subject, Nanos now) {
    for (const Problem& problem : present) {
      if (last_seen_.insert_or_assign(problem.name, now).second) {
        std::string line = problem.text;
        std::ranges::replace(line, '\n', ' ');
        log(problem.severity, subject, line);
      }
    }
    std::erase_if(last_seen_, [&](const auto& each) {
      const bool is_over = now - each.second >= 30s;
      if (is_over) {
        log(Severity::info, subject, "over for 30 s now: " + each.first);
      }
      return is_over;
    });
  }

 private:
  std::map<std::string, Nanos> last_seen_;
};

}  // namespace lidard
