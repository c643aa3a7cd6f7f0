#pragma once

#include <map>

#include "daemon/assembly/batch.hpp"
#include "daemon/pipeline/pose.hpp"
#include "kernels/device.hpp"
#include "shm_protocol/frame_layout.hpp"

namespace lidard {

/// Makes one stream's frames out of batches, on either device.
class Pipeline {
 public:
  Pipeline(Device& device, const Pose& pose, FrameLimits limits);

  /// The memory that any frame within the limits needs.
  static std::size_t frame_bytes(FrameLimits limits);

  /// Readies a batch's or a frame's memory now instead of at its first use. It must outlive this.
  void prepare(std::span<std::byte> memory) { buffer_for(memory); }

  /// Collates the slots that have settled since the last call, so that `finish` has little left.
  /// Only for the host device: on a GPU each chain costs nearly as much as a whole frame.
  void start(Batch& batch, std::span<std::byte> frame);

  /// Completes the frame's data, and returns its outline for the caller to write.
  Outline finish(const Batch& batch, std::span<std::byte> frame);

  /// Runs a tiny chain. A GPU and its driver take several times longer for the first chain after
  /// a few milliseconds of rest than for the next.
  void warm_up();

  /// Of the last frame that was timed. On an OpenCL device only some are.
  StageTimes stage_times() const { return last_times_; }

 private:
  Buffer& buffer_for(std::span<std::byte> memory);
  void collate(const Batch& batch, std::uint32_t end_slot, std::span<std::byte> frame);

  Device& device_;
  FrameLimits limits_;
  kernel::CollateJob job_{};
  Outline outline_;
  std::uint32_t slots_done_ = 0;
  std::uint32_t points_done_ = 0;
  std::uint64_t frames_ = 0;
  StageTimes times_;
  StageTimes last_times_;
  Pages warm_up_input_{page_bytes};
  Pages warm_up_output_{page_bytes};
  std::map<const std::byte*, std::unique_ptr<Buffer>> buffers_;
};

}  // namespace lidard
