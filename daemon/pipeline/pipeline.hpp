#pragma once

#include "daemon/pipeline/camera_stage.hpp"
#include "daemon/pipeline/direct_collation.hpp"
#include "daemon/pipeline/frame_format.hpp"
#include "daemon/pipeline/gyro.hpp"
#include "daemon/pipeline/history.hpp"
#include "daemon/pipeline/mesh_stage.hpp"
#include "daemon/pipeline/voxel_stage.hpp"
#include "kernels/host_device.hpp"

namespace lidard {

/// Makes one stream's frames out of slices, on either device.
class Pipeline {
 public:
  /// Of the newest slice alone.
  struct Intake {
    std::uint32_t datagrams = 0;  ///< That are in the frame.
    std::uint32_t returns = 0;
    std::uint32_t filtered = 0;
  };

  /// `images` are for the recipe's camera, and must outlive this.
  Pipeline(Device& device, const Recipe& recipe, const Sources& sources,
           ImageSource* images = nullptr);

  /// Whether collating is all that it does: short work, most of which `start` can do.
  static bool only_collates(const Recipe& recipe, std::size_t sources);

  /// Readies a batch's or a frame's memory now instead of at its first use. It must outlive this.
  void prepare(std::span<std::byte> memory) { space_.shared(memory); }

  /// Only if `only_collates`: collates those of a batch's settled slots that it has not yet.
  /// `finish` then does the others on the host, and leaves the device alone.
  void start(const Batch::Front& settled, std::span<std::byte> frame);
  bool has_started() const { return direct_.slots_done() > 0; }

  /// Completes the frame's data, and returns its outline for the caller to write. Deskewing uses
  /// the first of `gyros` that covers the frame.
  Outline finish(const Slice& slice, std::span<const GyroSamples> gyros,
                 std::span<std::byte> frame);

  /// Runs a tiny chain. A GPU and its driver take several times longer for the first chain after
  /// a few milliseconds of rest than for the next.
  void warm_up();

  Intake intake() const { return intake_; }

  /// Of the last frame that was timed. On an OpenCL device only some are.
  StageTimes stage_times() const { return last_times_; }

 private:
  bool is_timed() const;
  Window::Contents collate(const Slice& slice, Workspace& space, std::span<std::byte> frame);
  void take(const Slice::Piece& piece, Workspace& space, std::span<std::byte> frame);
  std::vector<float> mean_reflectivities(const Batch& batch);
  void scan(const PlanarScan& plan, const Points& points, Buffer& frame);
  void complete(const Slice& slice, const Window::Contents& contents, const Points& points);
  std::uint32_t offset_of(const SectionKind& kind);
  std::uint32_t tally_at() const { return static_cast<std::uint32_t>(outline_.size()); }

  Recipe recipe_;
  FrameFormat format_;
  Window window_;
  Pages warm_up_input_{page_bytes};
  Pages warm_up_output_{page_bytes};
  Workspace space_;
  Device& device_;
  HostDevice host_;
  Workspace host_space_{host_};
  std::vector<Collator> collators_;
  std::optional<History> history_;
  DirectCollation direct_{format_};  ///< Without a history.
  std::optional<VoxelStage> voxel_;
  std::optional<MeshStage> mesh_;
  std::optional<CameraStage> camera_;
  std::uint32_t means_at_ = 0;

  Outline outline_;
  StageTimes early_times_;
  Intake intake_;
  std::uint64_t frames_ = 0;
  StageTimes last_times_;
};

}  // namespace lidard
