#include "daemon/pipeline/collator.hpp"

#include <numbers>

namespace lidard {
namespace {

static_assert(Filters::max_boxes == kernel::max_boxes);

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

kernel::FilterJob filter_job(const Filters& filters, const Pose& pose) {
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
  return job;
}

}  // namespace

Collator::Collator(const Filters& filters, const Pose& pose)
    : has_filters_(filters != Filters{}),
      dropped_noise_(filters.dropped_noise),
      job_(filter_job(filters, pose)) {}

void Collator::use(const Decoding& decoding) {
  kernel_ = std::string(decoding.kernel) + (has_filters_ ? "_filter" : "_collate");
  std::bitset<256> dropped;
  for (const Noise& noise : decoding.noises) {
    dropped |= std::ranges::contains(dropped_noise_, noise.name) ? noise.tags : 0;
  }
  std::ranges::fill(job_.dropped_tags, 0);
  for (std::uint32_t tag = 0; tag < dropped.size(); ++tag) {
    job_.dropped_tags[tag / 32] |= dropped[tag] ? 1U << tag % 32 : 0;
  }
  decoding_ = &decoding;
}

void Collator::run(Device& device, Buffer& batch, const Decoding& decoding, const Target& target,
                   kernel::Pass pass) {
  if (decoding_ != &decoding) {
    use(decoding);
  }
  job_.collate.zero_ns = target.zero_ns;
  job_.collate.capacity = target.capacity;
  job_.collate.to = target.cloud;
  device.enter("collate");
  if (has_filters_) {
    device.compact(Compaction<kernel::FilterJob>{kernel_}, job_, batch, target.buffer, pass);
  } else {
    device.compact(Compaction<kernel::CollateJob>{kernel_}, job_.collate, batch, target.buffer,
                   pass);
  }
}

void WarmUp::run(Workspace& space, const Decoding& decoding) {
  *input_->at<kernel::Row>(0) = {.returns = 1, .lines = 1};
  Device& device = space.device();
  Buffer& output = space.shared(output_);
  device.begin(false);
  collator_.run(device, space.upload(input_, page_bytes), decoding, {output}, {0, 1, 0, 0});
  device.download(output, 0, page_bytes);
  device.wait();
}

}  // namespace lidard
