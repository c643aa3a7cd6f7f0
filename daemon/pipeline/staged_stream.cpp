#include "daemon/pipeline/staged_stream.hpp"

namespace lidard {

StagedStream::StagedStream(const Parts& parts)
    : Stream(parts, std::make_shared<Lane>(parts.compute)),
      pipeline_(*lane_, device_failure_, [this](Device& device) {
        return std::make_unique<StagedPipeline>(device, plan().recipe, plan().sources,
                                                parts_.images.get());
      }) {}

std::future<void> StagedStream::prepare_device() {
  return post_preparation([this](const auto& share) {
    pipeline_.prepare([&](StagedPipeline& pipeline) { share(pipeline.space()); });
  });
}

void StagedStream::progress(Batch& batch, bool about_to_close) {
  if (about_to_close) {
    work_ahead([this, &decoding = batch.decoding()] {
      pipeline_.run([&](StagedPipeline& pipeline) { warm_up_.run(pipeline.space(), decoding); });
    });
  }
}

MadeFrame& StagedStream::make_frame(const Slice& slice, std::span<const GyroSamples> gyros) {
  MadeFrame& made = pipeline_.run([&](StagedPipeline& pipeline) -> MadeFrame& {
    return pipeline.make(slice, gyros, parts_.sink->begin());
  });
  if (parts_.images) {
    parts_.vitals->camera_problem.set(parts_.images->problem());
  }
  return made;
}

}  // namespace lidard
