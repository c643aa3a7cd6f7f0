#include "daemon/health/fault_summary.hpp"

#include <fmt/format.h>

#include <utility>

namespace lidard {
namespace {

/// Causes before their effects: an overflow also shows as a loss.
constexpr auto advice = std::to_array<std::pair<Count, std::string_view>>(
    {{Count::socket_overflow,
      "the receive buffer overflowed; raise net.core.rmem_max to 4194304, or lower the CPU load"},
     {Count::dropped_frames,
      "the compute device is too slow; free it, ask for fewer or lighter streams, or try another "
      "device"},
     {Count::late, "datagrams came after their frame had closed; raise grace_ms"},
     {Count::surplus, "the sensor sends more than its model can; check the model in the config"},
     {Count::stray, "some stamps fit no clock; check for two sensors with one address"},
     {Count::lost, "datagrams were lost on the way; check the cable and the switch"},
     {Count::stranger, "dropped data from an address that is not one of our sensors"},
     {Count::duplicate, "datagrams came twice; check the network for a loop"}});

}  // namespace

void FaultSummary::update(const Counts& counts, const Subject& subject, Nanos now) {
  if (now < quiet_until_) {
    return;
  }
  const std::string growth = describe_growth(counts, logged_, Count::lost);
  if (growth.empty()) {
    return;
  }
  std::string_view cause = "dropped malformed datagrams; something else may be sending to our port";
  for (const auto& [count, text] : advice) {
    if (const auto index = std::to_underlying(count); counts[index] > logged_[index]) {
      cause = text;
      break;
    }
  }
  log(Severity::warning, subject, std::string(cause) + " (since the last report: " + growth + ")");
  logged_ = counts;
  quiet_until_ = now + 1min;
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
