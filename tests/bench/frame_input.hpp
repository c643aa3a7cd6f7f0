#pragma once

#include <list>

#include "daemon/pipeline/direct_pipeline.hpp"
#include "daemon/pipeline/staged_pipeline.hpp"
#include "daemon/pipeline/stream_plan.hpp"
#include "kernels/host_device.hpp"
#include "tests/bench/bench.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/traffic.hpp"

namespace lidard::bench {

/// One period's datagrams of simulated Avias, and a ring to write their frame to.
struct FrameInput {
  /// The recipe gets the period that holds that many datagrams of each sensor.
  FrameInput(const Options& options, Recipe recipe, std::uint32_t datagrams,
             std::uint32_t sensors = 1);

  test::Sandbox sandbox;
  StreamPlan plan;
  test::Traffic traffic;  ///< Of the last sensor.
  std::list<BatchPool> pools;
  Slice slice;
  GyroSamples gyro;
  RingWriter ring;
};

/// The device of that name. The host is kept to one core, as the peers are.
std::unique_ptr<Device> one_core_or(const std::string& wish);

/// The pipeline that a stream with the input's plan would have.
class FrameMaker {
 public:
  FrameMaker(Device& device, FrameInput& input, ImageSource* images = nullptr);

  /// As a stream that only decodes does on a GPU: all but the last `left` datagrams, beforehand.
  void start(std::size_t left);

  void warm_up() { warm_up_.run(space(), input_.slice.pieces.front().batch->decoding()); }
  MadeFrame& publish();

 private:
  Workspace& space() { return staged_ ? staged_->space() : space_; }

  FrameInput& input_;
  WarmUp warm_up_;
  Workspace space_;
  HostDevice host_;
  Workspace host_space_{host_};
  DirectPipeline direct_;
  std::unique_ptr<StagedPipeline> staged_;
};

}  // namespace lidard::bench
