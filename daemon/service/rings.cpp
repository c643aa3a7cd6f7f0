#include "daemon/service/rings.hpp"

#include <fmt/core.h>

#include "daemon/capture/image_sources.hpp"
#include "daemon/log/logging.hpp"

namespace lidard {
namespace {

constexpr std::size_t mib = 1U << 20U;
constexpr std::size_t max_ring_bytes = 2048 * mib;
constexpr std::size_t large_ring_bytes = 40 * mib;

template <class Result>
bool is_done(const std::future<Result>& future) {
  return !future.valid() || future.wait_for(0s) == std::future_status::ready;
}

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

/// Null while a ring of that name is being built.
std::shared_ptr<RingSink> Rings::make_sink(const RingSpec& spec) {
  if (const auto found = building_.find(spec.stream); found != building_.end()) {
    found->second.is_wanted = true;
    if (!is_done(found->second.sink)) {
      return nullptr;
    }
    Building built = std::move(building_.extract(found).mapped());
    std::shared_ptr<RingSink> sink = large_.emplace_back(built.sink.get());
    if (built.spec == spec) {
      return sink;
    }
  }
  const auto make = [spec] { return std::make_shared<RingSink>(spec); };
  if (spec.segment_bytes() < large_ring_bytes) {
    return make();
  }
  building_[spec.stream] = {spec, std::async(std::launch::async, make)};
  return nullptr;
}

void Rings::wait_for_building() const {
  for (const auto& [name, building] : building_) {
    building.sink.wait();
  }
}

void Rings::tidy() {
  if (!is_done(freeing_)) {
    return;
  }
  const auto spent =
      std::ranges::partition(large_, [](const auto& sink) { return sink.use_count() > 1; });
  std::vector<std::shared_ptr<RingSink>> sinks(std::move_iterator(spent.begin()),
                                               std::move_iterator(spent.end()));
  large_.erase(spent.begin(), spent.end());
  std::vector<std::future<std::shared_ptr<RingSink>>> unwanted;
  for (auto place = building_.begin(); place != building_.end();) {
    if (!place->second.is_wanted && is_done(place->second.sink)) {
      unwanted.push_back(std::move(building_.extract(place++).mapped().sink));
    } else {
      ++place;
    }
  }
  if (!sinks.empty() || !unwanted.empty()) {
    freeing_ = std::async(std::launch::async,
                          [old = std::move(sinks), unused = std::move(unwanted)]() mutable {
                            old.clear();
                            unused.clear();
                          });
  }
}

void Rings::open_points(const std::string& name, std::uint32_t order, const StreamPlan& plan,
                        std::optional<std::uint32_t> slots,
                        const std::shared_ptr<StreamVitals>& vitals) {
  const auto found = points_.find(name);
  const bool is_wanted = found != points_.end() && found->second.stream->plan() == plan &&
                         found->second.slots == slots;
  if (is_wanted && found->second.sink->has_its_name()) {
    abandon(name);
    return;
  }
  RingSpec spec = point_ring(plan, slots);
  spec.instance = instance_;
  spec.stream = name;
  spec.order = order;
  auto old = points_.extract(name);  // Its name stays until the new one takes it.
  const std::shared_ptr<RingSink> sink = make_sink(spec);
  if (!sink) {
    points_.insert(std::move(old));
    return;
  }
  const auto stream = std::make_shared<Stream>(
      plan, compute_, sink, vitals,
      plan.recipe.camera ? open_image_ring(instance_, *plan.recipe.camera) : nullptr);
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
  abandon(name);
}

void Rings::abandon(const std::string& name) {
  if (const auto found = building_.find(name); found != building_.end()) {
    found->second.is_wanted = false;
  }
}

const StreamPlan* Rings::plan_of(const std::string& name) const {
  const auto found = points_.find(name);
  return found == points_.end() ? nullptr : &found->second.stream->plan();
}

Wiring Rings::wiring_for(const Source& sensor) const {
  Wiring wiring{sensor.model};
  for (const auto& [name, ring] : points_) {
    const Sources& sources = ring.stream->plan().sources;
    if (const auto found = std::ranges::find(sources, sensor.name, &Source::name);
        found != sources.end() && found->pose == sensor.pose) {
      wiring.outputs.push_back(ring.stream->input(found - sources.begin()));
    }
  }
  if (const auto found = imus_.find(imu_stream_name(sensor.name)); found != imus_.end()) {
    wiring.imu = found->second.stream;
  }
  return wiring;
}

}  // namespace lidard
