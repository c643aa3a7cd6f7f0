#pragma once

#include "daemon/pipeline/on_device.hpp"
#include "daemon/pipeline/staged_pipeline.hpp"
#include "daemon/pipeline/stream.hpp"

namespace lidard {

/// A stream with stages. It makes each frame whole, on a lane of its own.
class StagedStream final : public Stream {
 public:
  explicit StagedStream(const Parts& parts);

  std::future<void> prepare_device() override;

 private:
  void progress(Batch& batch, bool about_to_close) override;
  MadeFrame& make_frame(const Slice& slice, std::span<const GyroSamples> gyros) override;

  WarmUp warm_up_;
  OnDevice<StagedPipeline> pipeline_;  ///< If it is made anew, its window fills again.
};

}  // namespace lidard
