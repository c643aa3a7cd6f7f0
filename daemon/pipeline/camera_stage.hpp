#pragma once

#include "daemon/pipeline/image_source.hpp"
#include "daemon/pipeline/workspace.hpp"
#include "shm_protocol/frame_layout.hpp"

namespace lidard {

/// Makes a stream's camera products out of its points and an image.
class CameraStage {
 public:
  /// `images` may be null, and must outlive this.
  CameraStage(Workspace& space, const Camera& camera, std::uint32_t max_points,
              ImageSource* images);

  /// The sections that have the image's size, with the tensor last.
  static std::vector<SectionPlan> sections_for(const Camera& camera);

  /// Once the workspace is there.
  void prepare();

  /// Takes the image that is nearest to `instant` after the frame's start, and says so in the
  /// header. Without one, the tensor is left with no rows.
  void run(const Points& points, Nanos instant, lidard_frame_header& header, Outline& outline);

 private:
  kernel::Yuv upload(std::size_t index, bool is_full_range);
  void fill_in(Buffer& frame);
  void pack(Buffer& frame, const lidard_section& tensor, bool has_older);

  Workspace& space_;
  Camera camera_;
  ImageSource* images_;
  std::size_t image_bytes_;
  Pages staging_;  ///< The current image, and then the older.
  std::uint32_t images_at_;
  std::uint32_t band_rows_;
  std::size_t cells_;
  kernel::CameraJob job_{};
};

}  // namespace lidard
