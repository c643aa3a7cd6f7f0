#include "daemon/health/fault_summary.hpp"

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

}  // namespace lidard
