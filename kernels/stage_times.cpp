#include "kernels/stage_times.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace lidard {

Nanos& StageTimes::operator[](std::string_view stage) {
  const auto found = std::ranges::find(each, stage, &decltype(each)::value_type::first);
  return found == each.end() ? each.emplace_back(stage, 0ns).second : found->second;
}

StageTimes& StageTimes::operator+=(const StageTimes& more) {
  for (const auto& [stage, time] : more.each) {
    (*this)[stage] += time;
  }
  return *this;
}

std::string to_string(const StageTimes& times) {
  std::vector<std::string> parts;
  for (const auto& [stage, time] : times.each) {
    if (time > 0ns) {
      parts.push_back(fmt::format("{} {:.0f}", stage, to_seconds(time) * 1e6));
    }
  }
  return fmt::format("{} µs", fmt::join(parts, ", "));
}

}  // namespace lidard
