#include "daemon/assembly/counters.hpp"

#include <fmt/core.h>

#include <utility>

namespace lidard {
namespace {

constexpr auto names =
    std::to_array<std::string_view>({"datagrams",        "imu_samples",  "frames",
                                     "points",           "returns",      "filtered",
                                     "not_deskewed",     "with_image",   "sensor_clock_steps",
                                     "host_clock_steps", "lost",         "late",
                                     "duplicate",        "stray",        "surplus",
                                     "socket_overflow",  "stranger",     "dropped_frames",
                                     "bad_control",      "too_short",    "unknown_version",
                                     "unknown_type",     "wrong_length", "bad_stamp",
                                     "bad_crc"});
static_assert(names.size() == std::tuple_size_v<Counts>);

}  // namespace

std::string_view name_of(Count count) { return names.at(std::to_underlying(count)); }

Counts Counters::snapshot() const {
  Counts counts;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    counts[i] = (*this)[static_cast<Count>(i)];
  }
  return counts;
}

std::string describe_growth(const Counts& now, const Counts& before, Count first) {
  std::string text;
  for (std::size_t i = std::to_underlying(first); i < now.size(); ++i) {
    if (now[i] > before[i]) {
      text += fmt::format("{}{}={}", text.empty() ? "" : " ", names[i], now[i] - before[i]);
    }
  }
  return text;
}

}  // namespace lidard
