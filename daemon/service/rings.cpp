#include "daemon/service/rings.hpp"

#include <fmt/core.h>

#include "daemon/log/logging.hpp"

namespace lidard {
namespace {

constexpr std::size_t mib = 1U << 20U;
constexpr std::size_t max_ring_bytes = 2048 * mib;

/// As much time as 8 frames at 10 Hz, as far as that takes little memory.
std::uint32_t usual_slots(Nanos period, std::size_t frame_bytes) {
  const std::size_t wanted = std::min<std::size_t>(800ms / period, 32 * mib / frame_bytes);
  return static_cast<std::uint32_t>(std::max<std::size_t>(wanted, 8));
}

void report_deletion(const std::string& stream) {
  log(Severity::warning, {.stream = stream}, "its segment was deleted, and has been made anew");
}

}  // namespace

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

void Rings::open_points(const std::string& name, std::uint32_t order, const StreamPlan& plan,
                        std::optional<std::uint32_t> slots,
                        const std::shared_ptr<StreamVitals>& vitals) {
  const auto found = points_.find(name);
  const bool is_wanted = found != points_.end() && found->second.stream->plan() == plan &&
                         found->second.slots == slots;
  if (is_wanted && found->second.sink->has_its_name()) {
    return;
  }
  const auto old = points_.extract(name);  // Its name stays until the new one takes it.
  RingSpec spec = point_ring(plan, slots);
  spec.instance = instance_;
  spec.stream = name;
  spec.order = order;
  const auto sink = std::make_shared<RingSink>(spec);
  const auto stream = std::make_shared<Stream>(plan, compute_, sink, vitals);
  stream->prepare_device();
  points_[name] = {slots, sink, stream};
  if (is_wanted) {
    report_deletion(name);
  }
}

void Rings::open_imu(const std::string& name, std::uint32_t order, const Pose& pose,
                     const std::shared_ptr<Vitals>& vitals) {
  const auto found = imus_.find(name);
  const bool is_wanted = found != imus_.end() && found->second.pose == pose;
  if (is_wanted && found->second.stream->has_its_name()) {
    return;
  }
  const auto old = imus_.extract(name);
  const auto stream =
      std::make_shared<ImuStream>(RingSpec{instance_, name, {}, order}, pose, vitals);
  imus_[name] = {pose, stream};
  if (is_wanted) {
    report_deletion(name);
  }
}

void Rings::close(const std::string& name) {
  points_.erase(name);
  imus_.erase(name);
}

const StreamPlan* Rings::plan_of(const std::string& name) const {
  const auto found = points_.find(name);
  return found == points_.end() ? nullptr : &found->second.stream->plan();
}

Wiring Rings::wiring_for(const std::string& sensor, const gen1::Model* model) const {
  Wiring wiring{model};
  for (const auto& [name, ring] : points_) {
    const Sources& sources = ring.stream->plan().sources;
    if (const auto found = std::ranges::find(sources, sensor, &Source::name);
        found != sources.end()) {
      wiring.outputs.push_back(ring.stream->input(found - sources.begin()));
    }
  }
  if (const auto found = imus_.find(imu_stream_name(sensor)); found != imus_.end()) {
    wiring.imu = found->second.stream;
  }
  return wiring;
}

}  // namespace lidard
