#include "daemon/pipeline/staged_pipeline.hpp"

#include <fmt/format.h>

#include "daemon/pipeline/stages/stage_list.hpp"

namespace lidard {
namespace {

FrameLimits total_limits(const Recipe& recipe, const Sources& sources) {
  std::uint64_t datagrams = 0;
  std::uint64_t returns = 0;
  for (const Source& source : sources) {
    datagrams += window_limits(recipe, source).datagrams;
    returns += window_limits(recipe, source).returns;
  }
  if (returns > recipe.max_returns()) {
    throw std::invalid_argument(fmt::format(
        "a window of {:g} ms over {} sensor(s) can hold {} returns, and the limit{} is {}: shorten "
        "it, take fewer sensors, or name their models",
        to_seconds(recipe.window) * 1e3, sources.size(), returns, recipe.mesh ? " with a mesh" : "",
        recipe.max_returns()));
  }
  return {static_cast<std::uint32_t>(datagrams), static_cast<std::uint32_t>(returns)};
}

}  // namespace

StageChain::StageChain(Recipe recipe, Sources sources, ImageSource* images)
    : recipe_(std::move(recipe)),
      sources_(std::move(sources)),
      limits_(total_limits(recipe_, sources_)) {
  for (StageMaker* make : stage_list) {
    if (std::unique_ptr<Stage> stage = make({recipe_, sources_, limits_, images})) {
      stages_.push_back(std::move(stage));
    }
  }
}

FramePlan StageChain::plan(FrameLimits room) const {
  FramePlan plan(room, sources_.size());
  for (const auto& stage : stages_) {
    stage->plan(plan);
  }
  return plan;
}

std::size_t StageChain::max_frame_bytes() const {
  Outline outline;
  plan(limits_).lay_out(outline);
  return outline.frame_size();
}

bool StageChain::only_decodes() const {
  return !recipe_.keeps_points(sources_) && stages_.size() == 2;  // With the sensors' sections.
}

StagedPipeline::StagedPipeline(Device& device, const Recipe& recipe, const Sources& sources,
                               ImageSource* images)
    : chain_(recipe, sources, images), window_(recipe, sources), space_(device) {
  for (auto left = std::ranges::count_if(chain_.stages(), &Stage::makes_cloud); left > 1; --left) {
    clouds_.push_back(space_.reserve_cloud(chain_.limits().returns, sources.size() > 1));
  }
  for (const auto& stage : chain_.stages()) {
    stage->reserve(space_);
  }
  space_.work();
  for (const auto& stage : chain_.stages()) {
    stage->prepare(space_);
  }
}

MadeFrame& StagedPipeline::make(const Slice& slice, std::span<const GyroSamples> gyros,
                                std::span<std::byte> frame) {
  Device& device = space_.device();
  const bool is_timed = is_timed_frame(device, frames_++);
  space_.tidy();
  device.begin(is_timed);
  FramePlan plan = chain_.plan(window_.slide(slice));
  plan.lay_out(made_.outline);
  made_.filtered = 0;

  FrameWork work{space_, window_, slice, gyros, space_.shared(frame), made_};
  auto cloud = clouds_.begin();
  for (const auto& stage : chain_.stages()) {
    if (stage->makes_cloud()) {
      work.new_cloud = cloud == clouds_.end() ? Points{&work.frame, plan.cloud_in(made_.outline)}
                                              : Points{&space_.work(), *cloud++};
    }
    stage->run(work);
  }

  made_.info.points = work.points.count;
  made_.info.is_from_opencl = !device.is_host();
  plan.set_points(made_.outline, work.points.count);
  plan.download(made_.outline, device, work.frame);
  if (is_timed) {
    made_.times = device.times();
  }
  return made_;
}

}  // namespace lidard
