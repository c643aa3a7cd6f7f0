#include "daemon/pipeline/direct_pipeline.hpp"

namespace lidard {

DirectPipeline::DirectPipeline(const Recipe& recipe, const Source& source)
    : limits_(source.limits(recipe.period)),
      collator_(recipe.filters, source.pose),
      sensors_({source}),
      plan_(limits_, 1) {}

void DirectPipeline::extend(Workspace& space, const Batch::Front& settled,
                            std::span<std::byte> frame) {
  step(space, settled, limits_, frame);
}

/// The first step plans the frame for `room`. One wait brings both the points and their count.
void DirectPipeline::step(Workspace& space, const Batch::Front& front, FrameLimits room,
                          std::span<std::byte> frame) {
  const auto rows = static_cast<std::uint32_t>(front.rows.size());
  if (rows <= rows_done_) {
    return;
  }
  Device& device = space.device();
  Outline& outline = made_.outline;
  if (!has_begun()) {
    space.tidy();
    plan_ = FramePlan(room, 1);
    sensors_.plan(plan_);
    plan_.lay_out(outline);
    tally_ = {};
    is_from_opencl_ = !device.is_host();
    is_timed_ = is_timed_frame(device, frames_++);
    times_ = {};
  }
  device.begin(is_timed_);
  Buffer& out = space.shared(frame);
  collator_.run(device, space.upload(front.memory, front.used_bytes), *front.decoding,
                {out, plan_.cloud_in(outline), front.rows.front().time_ns},
                {rows_done_, rows, tally_.end_output, tally_at(outline)});
  const std::uint32_t most = tally_.end_output + returns_in(front.rows.subspan(rows_done_));
  plan_.set_points(outline, most);
  plan_.download(outline, device, out);

  const auto tally = get_packed<kernel::Tally>(&frame[tally_at(outline)]);
  tally_ = {checked_count(tally.end_output, most), tally_.dropped + tally.dropped};
  rows_done_ = rows;
  times_ += device.times();
}

MadeFrame& DirectPipeline::finish(Workspace& space, const Slice& slice,
                                  std::span<std::byte> frame) {
  const Batch& batch = *slice.pieces.front().batch;
  step(space, batch.front(batch.entries().size()), slice.size(), frame);
  rows_done_ = 0;
  plan_.set_points(made_.outline, tally_.end_output);
  sensors_.write(slice, made_.outline, frame);
  made_.info = slice.info;
  made_.info.points = tally_.end_output;
  made_.info.filtered_points = made_.filtered = tally_.dropped;
  made_.info.is_from_opencl = is_from_opencl_;
  made_.intake = slice.size();
  if (is_timed_) {
    made_.times = times_;
  }
  return made_;
}

}  // namespace lidard
