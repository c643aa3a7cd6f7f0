#pragma once

#include <list>

#include "daemon/pipeline/stream.hpp"
#include "tests/bench/bench.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/traffic.hpp"

namespace lidard::bench {

/// One period's datagrams of simulated Avias, and a ring to write their frame to.
struct FrameInput {
  /// The recipe gets the period that holds that many datagrams of each sensor.
  FrameInput(const Options& options, Recipe recipe, std::uint32_t datagrams,
             std::uint32_t sensors = 1);

  void prepare(Pipeline& pipeline) const;
  Outline publish(Pipeline& pipeline);

  test::Sandbox sandbox;
  StreamPlan plan;
  test::Traffic traffic;  ///< Of the last sensor.
  std::list<BatchPool> pools;
  Slice slice;
  GyroSamples gyro;
  RingWriter ring;
};

}  // namespace lidard::bench
