#pragma once

#include "daemon/pipeline/camera.hpp"

namespace lidard {

/// A camera's recent images. It belongs to the thread that runs the device, and never waits for
/// one.
class ImageSource {
 public:
  struct Image {
    std::uint64_t number;
    Nanos utc;
    bool is_full_range = false;
  };
  struct Choice {
    Image current;
    bool has_older;
  };

  ImageSource() = default;
  ImageSource(const ImageSource&) = delete;
  ImageSource& operator=(const ImageSource&) = delete;
  virtual ~ImageSource() = default;

  /// Copies the image that is nearest to `utc`, and the one a tensor's gap before it, as I420.
  std::optional<Choice> take(const Camera& camera, Nanos frame_start, Nanos utc,
                             std::span<std::byte> current, std::span<std::byte> older);

  /// What keeps images away, as of the last `take`; else empty.
  const std::string& problem() const { return problem_; }

 protected:
  /// Those that are there now, for a frame that starts then and needs none after `until`.
  virtual std::vector<Image> list(Nanos frame_start, Nanos until) = 0;
  /// False if it has gone since.
  virtual bool copy(const Image& image, std::span<std::byte> to) = 0;

  std::string problem_;
};

}  // namespace lidard
