#pragma once

#include "daemon/pipeline/collator.hpp"
#include "daemon/pipeline/stages/stage.hpp"

namespace lidard {

/// The stages that a recipe asks for. It needs no device.
class StageChain {
 public:
  /// Throws std::invalid_argument, with the figures, if a frame could be too large.
  StageChain(Recipe recipe, Sources sources, ImageSource* images = nullptr);
  StageChain(const StageChain&) = delete;
  StageChain& operator=(const StageChain&) = delete;

  const std::vector<std::unique_ptr<Stage>>& stages() const { return stages_; }
  FrameLimits limits() const { return limits_; }
  FramePlan plan(FrameLimits room) const;
  std::size_t max_frame_bytes() const;

  /// Whether decoding is all that there is to do, so that a DirectPipeline can do it.
  bool only_decodes() const;

 private:
  Recipe recipe_;
  Sources sources_;
  FrameLimits limits_;
  std::vector<std::unique_ptr<Stage>> stages_;
};

/// Makes one stream's frames out of slices, by running its stages on a device.
class StagedPipeline {
 public:
  /// `images` are for the recipe's camera, and must outlive this.
  StagedPipeline(Device& device, const Recipe& recipe, const Sources& sources,
                 ImageSource* images = nullptr);

  Workspace& space() { return space_; }

  /// The result lasts until the next call. Deskewing uses the first of `gyros` that covers the
  /// frame. After an exception, the pipeline must not be used again.
  MadeFrame& make(const Slice& slice, std::span<const GyroSamples> gyros,
                  std::span<std::byte> frame);

 private:
  StageChain chain_;
  Window window_;
  Workspace space_;
  std::vector<kernel::Cloud> clouds_;  ///< One for each stage that makes a cloud, but the last.
  std::uint64_t frames_ = 0;
  MadeFrame made_;
};

}  // namespace lidard
