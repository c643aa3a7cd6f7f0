#pragma once

#include <boost/container/small_vector.hpp>
#include <string>
#include <string_view>

#include "shm_protocol/clock.hpp"

namespace lidard {

/// How long each stage took, by the device's own clock. The host compacts and collates in one loop,
/// which counts as "collate".
struct StageTimes {
  /// In the order in which they first ran. The names are literals.
  boost::container::small_vector<std::pair<std::string_view, Nanos>, 16> each;

  Nanos& operator[](std::string_view stage);
  StageTimes& operator+=(const StageTimes& more);
};

/// Leaves out the stages that took no time.
std::string to_string(const StageTimes& times);

}  // namespace lidard
