#include "daemon/health/frame_watch.hpp"

#include <fmt/format.h>
#include <ranges>

namespace lidard {
namespace {

constexpr int seconds_with_drops = 3;  // Of the last five. One stall does not count.
constexpr double share_for_an_error = 0.1;

}  // namespace

void FrameWatch::look(const StreamVitals& vitals, std::vector<Problem>& problems, Nanos now) {
  if (const std::string failure = vitals.device_failure.get(); !failure.empty()) {
    problems.push_back(
        {"device failed", Severity::warning,
         "the device failed: " + failure +
             "; this stream is computed on the host, and will try the device again"});
  }
  if (const std::optional<std::string> failure = vitals.frame_failure.recent(now)) {
    problems.push_back({"frames fail", Severity::error,
                        "a frame could not be made: " + *failure + "; each next one is tried"});
  }

  if (seconds_.empty() || now - seconds_.back().time >= 1s) {
    seconds_.push_back({now, vitals[Count::frames], vitals[Count::dropped_frames]});
  }
  const auto has_drops = [](const auto& pair) {
    return std::get<1>(pair).dropped > std::get<0>(pair).dropped;
  };
  if (std::ranges::count_if(std::views::pairwise(seconds_), has_drops) >= seconds_with_drops) {
    const auto dropped = static_cast<double>(seconds_.back().dropped - seconds_.front().dropped);
    const auto made = static_cast<double>(seconds_.back().frames - seconds_.front().frames);
    const double share = dropped / (dropped + made);
    problems.push_back({"dropping frames",
                        share >= share_for_an_error ? Severity::error : Severity::warning,
                        fmt::format("{:.0f}% of its frames are dropped; make the stream lighter, "
                                    "free the compute device, or try another",
                                    std::ceil(share * 100))});
  }
}

}  // namespace lidard
