#include "kernels/stage_times.hpp"

#include <fmt/format.h>

#include <ranges>
#include <vector>

namespace lidard {

std::string to_string(const StageTimes& times) {
  std::vector<std::string> parts;
  for (const auto& [stage, time] : std::views::zip(stage_names, times.each)) {
    if (time > 0ns) {
      parts.push_back(fmt::format("{} {:.0f}", stage, to_seconds(time) * 1e6));
    }
  }
  return fmt::format("{} µs", fmt::join(parts, ", "));
}

}  // namespace lidard
