// The part of `doctor` that looks for the sensors.
#pragma once

#include "daemon/config/config.hpp"

namespace lidard {

struct Finding {
  enum class Verdict { ok, note, fault };

  Verdict verdict;
  std::string_view topic;
  std::string text;
};

/// Takes a few seconds. If a daemon runs as that instance, its word counts for the sensors that it
/// has, since their units no longer look for a host.
std::vector<Finding> check_sensors(const Config& config, const std::string& instance,
                                   bool daemon_runs);

}  // namespace lidard
