#include "tests/bench/frame_input.hpp"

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
    BatchPool::Handle batch = pools.emplace_back(FrameLimits{datagrams, datagrams * 96}).take();
    for (const test::Sent& sent : traffic) {
      auto datagram = gen1::parse_data(sent.bytes, {}).value();
      datagram.apply(model_named("Avia").timing());
      batch->insert(datagram, static_cast<std::uint32_t>(sent.stamp().count()));
    }
    batch->header.start_sensor_ns = source * 1237 % 4000;
    slice.pieces.push_back({source, std::move(batch)});
  }
  for (Nanos time{}; plan.recipe.deskew && time < plan.recipe.period; time += 5ms) {
    gyro.push_back({time, {0.1, 0.2, 1.5}});
  }
}

void FrameInput::prepare(Pipeline& pipeline) const {
  for (std::uint32_t slot = 0; slot < ring.slot_count(); ++slot) {
    pipeline.prepare(ring.slot(slot));
  }
}

Outline FrameInput::publish(Pipeline& pipeline) {
  slice.header.flags = LIDARD_FRAME_NEW_EPOCH;  // So that the last round's points leave the window.
  Outline outline = pipeline.finish(slice, {&gyro, 1}, ring.begin());
  ring.publish(outline);
  return outline;
}

}  // namespace lidard::bench
