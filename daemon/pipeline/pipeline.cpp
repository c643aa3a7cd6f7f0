#include "daemon/pipeline/pipeline.hpp"

#include <utility>

namespace lidard {
namespace {

constexpr std::uint64_t frames_per_timing = 64;

kernel::float4 widen(const std::array<float, 3>& v) {
  return kernel::make_float4(v[0], v[1], v[2], 0);
}

}  // namespace

Pipeline::Pipeline(Device& device, const Pose& pose, FrameLimits limits)
    : device_(device), limits_(limits) {
  const Pose::Axes axes = pose.axes();
  job_.x_axis = widen(axes[0]);
  job_.y_axis = widen(axes[1]);
  job_.z_axis = widen(axes[2]);
  job_.origin = widen(
      {static_cast<float>(pose.x_m), static_cast<float>(pose.y_m), static_cast<float>(pose.z_m)});
  job_.has_pose = pose == Pose{} ? 0 : 1;
}

std::size_t Pipeline::frame_bytes(FrameLimits limits) {
  return plan_frame(point_sections, limits.returns).frame_size();
}

Buffer& Pipeline::buffer_for(std::span<std::byte> memory) {
  std::unique_ptr<Buffer>& buffer = buffers_[memory.data()];
  if (!buffer) {
    buffer = device_.share(memory);
  }
  return *buffer;
}

void Pipeline::collate(const Batch& batch, std::uint32_t end_slot, std::span<std::byte> frame) {
  if (end_slot <= slots_done_) {
    return;
  }
  const auto at = [&](std::size_t i) {
    return static_cast<std::uint32_t>(outline_.table[i].offset);
  };
  job_.start_ns = batch.slots().front().time_ns;
  job_.xyzi_at = at(0);
  job_.time_at = at(1);
  job_.tag_at = at(2);
  job_.line_at = at(3);
  const auto total_at = static_cast<std::uint32_t>(outline_.size());
  Buffer& input = buffer_for(batch.memory());
  Buffer& output = buffer_for(frame);

  device_.begin(frames_ % frames_per_timing == 1);
  device_.upload(input, batch.used_bytes());
  device_.compact(kernel::collate, {slots_done_, end_slot, points_done_, total_at}, job_, input,
                  output);
  device_.download(output, total_at, outline_.frame_size() - total_at);
  const StageTimes times = device_.wait();

  times_ = {times.upload, times.compact, times_.collate + times.collate, times.download};
  slots_done_ = end_slot;
  std::memcpy(&points_done_, &frame[total_at], sizeof(points_done_));
  if (points_done_ > batch.returns()) {
    throw std::runtime_error("the device found more points than there are returns");
  }
}

void Pipeline::start(Batch& batch, std::span<std::byte> frame) {
  if (slots_done_ == 0) {
    outline_ = plan_frame(point_sections, limits_.returns);
  }
  collate(batch, batch.settled, frame);
  if (slots_done_ == batch.slots().size()) {
    batch.forget_samples();
  }
}

Outline Pipeline::finish(const Batch& batch, std::span<std::byte> frame) {
  if (slots_done_ == 0) {
    // With the size known the sections lie close together, and one download fetches them all.
    outline_ = plan_frame(point_sections, batch.returns());
  }
  collate(batch, static_cast<std::uint32_t>(batch.slots().size()), frame);

  outline_.header = batch.header;
  outline_.header.section_count = point_sections.size();
  outline_.header.points = points_done_;
  outline_.header.flags |= device_.is_host() ? 0 : LIDARD_FRAME_OPENCL;
  for (lidard_section& section : outline_.sections()) {
    set_rows(section, points_done_);
  }
  if (times_ != StageTimes{}) {
    last_times_ = std::exchange(times_, {});
  }
  ++frames_;
  slots_done_ = 0;
  points_done_ = 0;
  return outline_;
}

void Pipeline::warm_up() {
  *warm_up_input_.at<kernel::Slot>(0) = {.returns = 1, .lines = 1};
  Buffer& input = buffer_for(warm_up_input_.bytes());
  Buffer& output = buffer_for(warm_up_output_.bytes());
  device_.begin(false);
  device_.upload(input, page_bytes);
  device_.compact(kernel::collate, {0, 1, 0, 0}, job_, input, output);
  device_.download(output, 0, page_bytes);
  device_.wait();
}

}  // namespace lidard
