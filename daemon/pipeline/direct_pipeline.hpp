#pragma once

#include "daemon/pipeline/collator.hpp"
#include "daemon/pipeline/stages/sensors_stage.hpp"

namespace lidard {

/// Makes the frames of a stream that only decodes. It collates one sensor's batch straight into
/// its frame, in one step or several, each on any device. A step that throws has not happened.
class DirectPipeline {
 public:
  DirectPipeline(const Recipe& recipe, const Source& source);

  /// Collates those of the settled rows that it has not yet, and waits for the points.
  void extend(Workspace& space, const Batch::Front& settled, std::span<std::byte> frame);

  bool has_begun() const { return rows_done_ > 0; }

  /// Does the rest. The result lasts until the next step, which begins another frame.
  MadeFrame& finish(Workspace& space, const Slice& slice, std::span<std::byte> frame);

  /// Forgets the frame that it has begun.
  void abandon() { rows_done_ = 0; }

 private:
  void step(Workspace& space, const Batch::Front& front, FrameLimits room,
            std::span<std::byte> frame);

  FrameLimits limits_;
  Collator collator_;
  SensorsStage sensors_;
  std::uint64_t frames_ = 0;

  // Of the frame that it has begun.
  FramePlan plan_;
  std::uint32_t rows_done_ = 0;
  kernel::Tally tally_{};
  bool is_from_opencl_ = false;
  bool is_timed_ = false;
  StageTimes times_;
  MadeFrame made_;
};

}  // namespace lidard
