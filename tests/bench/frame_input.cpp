#include "tests/bench/frame_input.hpp"

#include "kernels/device_choice.hpp"

namespace lidard::bench {
namespace {

StreamPlan plan_for(Recipe recipe, std::uint32_t datagrams, std::uint32_t sensors) {
  recipe.period = recipe.window = datagrams * 400us;
  return {recipe, Sources(sensors)};
}

}  // namespace

FrameInput::FrameInput(const Options& options, Recipe recipe, std::uint32_t datagrams,
                       std::uint32_t sensors)
    : plan(plan_for(std::move(recipe), datagrams, sensors)),
      ring({.instance = sandbox.instance(),
            .stream = "bench",
            .slot_count = 9,
            .frame_bytes = plan.frame_bytes()}) {
  for (std::uint32_t source = 0; source < sensors; ++source) {
    sim::Optics optics = options.optics();
    optics.pose.yaw_deg += 360.0 * source / sensors;
    traffic = test::exact_traffic(2, datagrams, 0s, optics);
    BatchPool::Handle batch = pools.emplace_back(SensorLimits{}, plan.recipe.period).take();
    for (const test::Sent& sent : traffic) {
      auto datagram = livox::gen1::parse_data(sent.bytes, {}).value();
      livox::model_named("Avia").timing().apply_to(datagram);
      batch->insert(datagram, static_cast<std::uint32_t>(sent.stamp().count()));
    }
    batch->info = {.start = Nanos(source * 1237 % 4000), .datagrams = datagrams};
    slice.pieces.push_back({source, std::move(batch)});
  }
  for (Nanos time{}; plan.recipe.deskew && time < plan.recipe.period; time += 5ms) {
    gyro.push_back({time, {0.1, 0.2, 1.5}});
  }
}

std::unique_ptr<Device> one_core_or(const std::string& wish) {
  std::unique_ptr<Device> device = choose_device(wish).device;
  return device->is_host() ? std::make_unique<HostDevice>() : std::move(device);
}

FrameMaker::FrameMaker(Device& device, FrameInput& input, ImageSource* images)
    : input_(input), space_(device), direct_(input.plan.recipe, input.plan.sources.front()) {
  const StreamPlan& plan = input.plan;
  if (!StageChain(plan.recipe, plan.sources).only_decodes()) {
    staged_ = std::make_unique<StagedPipeline>(device, plan.recipe, plan.sources, images);
  }
  for (std::uint32_t slot = 0; slot < input.ring.slot_count(); ++slot) {
    space().shared(input.ring.slot(slot));
  }
}

void FrameMaker::start(std::size_t left) {
  const Batch& batch = *input_.slice.pieces.front().batch;
  direct_.extend(space_, batch.front(batch.entries().size() - left), input_.ring.begin());
}

MadeFrame& FrameMaker::publish() {
  Slice& slice = input_.slice;
  slice.info.is_new_epoch = true;  // So that the last round's points leave the window.
  const std::span<std::byte> frame = input_.ring.begin();
  MadeFrame& made = staged_
                        ? staged_->make(slice, {&input_.gyro, 1}, frame)
                        : direct_.finish(direct_.has_begun() ? host_space_ : space_, slice, frame);
  made.outline.header = to_header(made.info, made.outline.header.section_count);
  input_.ring.publish(made.outline);
  return made;
}

}  // namespace lidard::bench
