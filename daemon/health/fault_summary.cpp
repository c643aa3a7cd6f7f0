#include "daemon/health/fault_summary.hpp"

#include <fmt/format.h>

#include <ranges>
#include <utility>

namespace lidard {
namespace {

struct Cause {
  Count first;
  std::string_view advice;
  bool shows_as_loss = false;  ///< Its datagrams are counted as lost too.
  Count last = first;
};

constexpr auto causes = std::to_array<Cause>(
    {{Count::socket_overflow,
      "the receive buffer overflowed; raise net.core.rmem_max to 4194304, or lower the CPU load",
      true},
     {Count::dropped_frames,
      "the compute device is too slow; free it, ask for fewer or lighter streams, or try another "
      "device"},
     {Count::late, "datagrams came after their frame had closed; raise grace_ms", true},
     {Count::surplus, "the sensor sends more than its model can; check the model in the config",
      true},
     {Count::stray, "some stamps fit no clock; check for two sensors with one address", true},
     {Count::lost, "datagrams were lost on the way; check the cable and the switch"},
     {Count::stranger, "dropped data from an address that is not one of our sensors"},
     {Count::duplicate, "datagrams came twice; check the network for a loop"},
     {Count::bad_control, "dropped malformed datagrams; something else may be sending to our port",
      false, Count::bad_crc}});

/// Whether more datagrams are missing from frames than this machine has dropped.
bool is_lost_on_the_way(const Counts& now, const Counts& before) {
  std::uint64_t dropped = 0;
  for (const Cause& cause : causes) {
    const auto index = std::to_underlying(cause.first);
    dropped += cause.shows_as_loss ? now[index] - before[index] : 0;
  }
  const auto lost = std::to_underlying(Count::lost);
  return now[lost] - before[lost] > dropped;
}

}  // namespace

std::string_view advice_on(Count count) {
  return std::ranges::find_if(
             causes,
             [&](const Cause& cause) { return count >= cause.first && count <= cause.last; })
      ->advice;
}

void FaultSummary::update(const Counts& counts, const Subject& subject, Nanos now) {
  reports_.resize(causes.size());
  for (auto&& [cause, report] : std::views::zip(causes, reports_)) {
    if (now < report.quiet_until) {
      continue;
    }
    Counts own = report.counts;
    for (auto index = std::to_underlying(cause.first); index <= std::to_underlying(cause.last);
         ++index) {
      own[index] = counts[index];
    }
    if (own == report.counts ||
        (cause.first == Count::lost && !is_lost_on_the_way(counts, report.counts))) {
      continue;
    }
    if (cause.shows_as_loss) {
      own[std::to_underlying(Count::lost)] = counts[std::to_underlying(Count::lost)];
    }
    log(Severity::warning, subject,
        fmt::format("{} (since the last report: {})", cause.advice,
                    describe_growth(own, report.counts)));
    report = {counts, now + 1min};
  }
}

std::uint64_t report_drops(const StreamVitals& vitals, const Subject& subject) {
  const auto report = [&](std::uint64_t count, std::string_view which) {
    if (count > 0) {
      log(Severity::warning, subject, fmt::format("dropped {} datagrams {}", count, which));
    }
    return count;
  };
  const std::uint64_t stray = report(vitals[Count::stray], "whose stamps fit no clock");
  if (const std::string rejects = describe_growth(vitals.snapshot(), {}, Count::too_short);
      !rejects.empty()) {
    log(Severity::warning, subject, "dropped malformed datagrams: " + rejects);
  }
  const std::uint64_t late = report(vitals[Count::late] - vitals.late_imu_samples,
                                    "that come so far out of order that their frames had closed");
  const std::uint64_t surplus =
      report(vitals[Count::surplus], "beyond what the sensor's model can send in a frame");
  return late + surplus + (vitals.rival_signs > 0 ? stray : 0);
}

}  // namespace lidard
