#include "daemon/pipeline/collator.hpp"

#include <numbers>

#include "daemon/livox/tags.hpp"
#include "kernels/kernels.hpp"

namespace lidard {
namespace {

kernel::CollateJob collate_job(const Pose& pose) {
  const Mount mount(pose);
  const auto& [x, y, z] = mount.axes();
  return {.rotation = {to_float4(x), to_float4(y), to_float4(z)},
          .origin = to_float4(mount.origin()),
          .has_pose = pose == Pose{} ? 0U : 1U};
}

void add_boxes(kernel::FilterJob& job, const std::vector<Box>& boxes) {
  for (const auto& [x, y, z] : boxes) {
    // The last lane is the reflectivity.
    job.box_low[job.boxes] = to_float4({x.low, y.low, z.low});
    job.box_high[job.boxes] = to_float4({x.high, y.high, z.high});
    job.box_high[job.boxes++][3] = 255;
  }
}

void add_noise(kernel::FilterJob& job, const Noise& noise, Generation generation) {
  for (std::uint32_t tag = 0; tag < 256; ++tag) {
    job.dropped_tags[tag / 32] |= noise.marks(tag, generation) ? 1U << tag % 32 : 0;
  }
}

kernel::FilterJob filter_job(const Filters& filters, const Pose& pose, Generation generation) {
  const auto squared = [](double metres) {
    const auto rounded = static_cast<float>(std::max(metres, 0.0));
    return rounded * rounded;
  };
  const auto radians = [](double degrees) {
    return static_cast<float>(degrees * std::numbers::pi / 180);
  };
  kernel::FilterJob job{
      .collate = collate_job(pose),
      .keep_boxes = static_cast<std::uint32_t>(filters.keep_boxes.size()),
      .range_low = squared(filters.range_m.low),
      .range_high = squared(filters.range_m.high),
      .reflectivity_low = static_cast<float>(filters.reflectivity.low),
      .reflectivity_high = static_cast<float>(filters.reflectivity.high),
      .has_view = filters.azimuth_deg != Bounds{} || filters.elevation_deg != Bounds{} ? 1U : 0U,
      .azimuth_low = radians(filters.azimuth_deg.low),
      .azimuth_high = radians(filters.azimuth_deg.high),
      .elevation_low = radians(filters.elevation_deg.low),
      .elevation_high = radians(filters.elevation_deg.high),
      .returns = filters.returns.empty() ? UINT32_MAX : 0};
  add_boxes(job, filters.keep_boxes);
  add_boxes(job, filters.drop_boxes);
  for (const int number : filters.returns) {
    job.returns |= 1U << (number - 1);
  }
  for (const Noise& noise : noises) {
    if (std::ranges::contains(filters.dropped_noise, noise.name)) {
      add_noise(job, noise, generation);
    }
  }
  return job;
}

}  // namespace

Collator::Collator(const Filters& filters, const Pose& pose)
    : has_filters_(filters != Filters{}),
      jobs_{filter_job(filters, pose, Generation::first),
            filter_job(filters, pose, Generation::second)} {}

void Collator::run(Device& device, Buffer& batch, Generation generation, const Target& target,
                   kernel::Pass pass) {
  kernel::FilterJob& job = jobs_.at(static_cast<std::size_t>(generation));
  job.collate.zero_ns = target.zero_ns;
  job.collate.capacity = target.capacity;
  job.collate.to = target.cloud;
  device.enter(Stage::collate);
  if (has_filters_) {
    device.compact(kernel::filter, job, batch, target.buffer, pass);
  } else {
    device.compact(kernel::collate, job.collate, batch, target.buffer, pass);
  }
}

}  // namespace lidard
