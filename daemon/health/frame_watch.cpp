#include "daemon/health/frame_watch.hpp"

#include <fmt/format.h>

#include "daemon/health/fault_summary.hpp"

namespace lidard {
namespace {

constexpr double least_share_of_datagrams = 0.01;

/// For the place where most of them went.
std::string_view advice_on_loss(const LossWatch& losses) {
  Count worst = Count::lost;
  auto elsewhere = static_cast<std::int64_t>(losses.growth(Count::lost));
  std::uint64_t of_worst = 0;
  for (const Count place : {Count::socket_overflow, Count::late, Count::surplus, Count::stray}) {
    elsewhere -= static_cast<std::int64_t>(losses.growth(place));
    if (losses.growth(place) > of_worst) {
      worst = place;
      of_worst = losses.growth(place);
    }
  }
  return advice_on(std::cmp_greater(elsewhere, of_worst) ? Count::lost : worst);
}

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

  losses_.observe(vitals, now);
  if (const auto loss = losses_.sustained(Count::dropped_frames, Count::frames)) {
    problems.push_back({"dropping frames", loss->severity(),
                        fmt::format("{:.0f}% of its frames are dropped; make the stream lighter, "
                                    "free the compute device, or try another",
                                    std::ceil(loss->share * 100))});
  }
  if (const auto loss = losses_.sustained(missing_, Count::datagrams);
      loss && loss->share >= least_share_of_datagrams) {
    problems.push_back({"losing data", loss->severity(),
                        fmt::format("{:.0f}% of its data is missing from its frames: {}",
                                    std::floor(loss->share * 100), advice_on_loss(losses_))});
  }
}

}  // namespace lidard
