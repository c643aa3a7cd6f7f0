#include "kernels/stage_times.hpp"

#include <fmt/format.h>

#include <vector>

namespace lidard {

std::string to_string(const StageTimes& times) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < times.each.size(); ++i) {
    if (times.each[i] > 0ns) {
      parts.push_back(fmt::format("{} {:.0f}", stage_names[i], to_seconds(times.each[i]) * 1e6));
    }
  }
  return fmt::format("{} µs", fmt::join(parts, ", "));
}

}  // namespace lidard
