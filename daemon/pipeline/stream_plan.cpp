#include "daemon/pipeline/stream_plan.hpp"

#include <fmt/format.h>

#include "daemon/pipeline/staged_pipeline.hpp"

namespace lidard {
namespace {

constexpr std::size_t mib = 1U << 20U;
constexpr std::size_t max_ring_bytes = 2048 * mib;

/// As much time as 8 frames at 10 Hz, as far as that takes little memory.
std::uint32_t usual_slots(Nanos period, std::size_t frame_bytes) {
  const std::size_t wanted = std::min<std::size_t>(800ms / period, 32 * mib / frame_bytes);
  return static_cast<std::uint32_t>(std::max<std::size_t>(wanted, 8));
}

}  // namespace

std::size_t StreamPlan::frame_bytes() const {
  return StageChain(recipe, sources).max_frame_bytes();
}

RingSpec point_ring(const StreamPlan& plan, std::optional<std::uint32_t> slots) {
  const std::size_t frame_bytes = plan.frame_bytes();
  const std::uint32_t readable = slots.value_or(usual_slots(plan.recipe.period, frame_bytes));
  RingSpec spec{
      .period = plan.recipe.period, .slot_count = readable + 1, .frame_bytes = frame_bytes};
  if (spec.segment_bytes() > max_ring_bytes) {
    throw std::invalid_argument(fmt::format(
        "a ring for {} frames of up to {:.1f} MiB needs {} MiB, and the limit is {} MiB: lower "
        "slots or window_ms, take fewer sensors, or name their models",
        readable, static_cast<double>(frame_bytes) / mib, spec.segment_bytes() / mib,
        max_ring_bytes / mib));
  }
  return spec;
}

}  // namespace lidard
