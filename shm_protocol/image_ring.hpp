// The ring in which a camera's process publishes images for a daemon.
#pragma once

#include <optional>
#include "shm_protocol/instance_lock.hpp"
#include "shm_protocol/ring_writer.hpp"

namespace lidard {

/// Of a YUV 4:2:0 image, whose planes are kept one after another as in I420.
struct ImageSize {
  static constexpr std::uint32_t max_side = 8192;
  static constexpr std::size_t max_pixels = std::size_t{1} << 24U;

  std::uint32_t width = 0, height = 0;

  bool operator==(const ImageSize&) const = default;
  std::size_t pixels() const { return std::size_t{width} * height; }
  ImageSize chroma() const { return {(width + 1) / 2, (height + 1) / 2}; }
  std::size_t bytes() const { return pixels() + 2 * chroma().pixels(); }
  std::string text() const { return std::to_string(width) + "x" + std::to_string(height); }
  /// Throws std::invalid_argument, with the limits.
  void check() const;
};

/// A camera's ring is this stream of an instance of its own, which no daemon can have.
inline constexpr std::string_view image_stream = "images";
/// Throws std::invalid_argument for a bad name.
std::string camera_instance(const std::string& instance, const std::string& camera);

inline constexpr std::array<std::string_view, 3> image_planes{"y", "u", "v"};

/// How long before its end a frame may look for its image.
inline constexpr Nanos image_lookback = 500ms;

class ImageWriter {
 public:
  struct Plane {
    const std::uint8_t* first;
    std::size_t row_step;
    std::size_t column_step = 1;
  };

  /// Throws if another process has the camera.
  ImageWriter(const std::string& instance, const std::string& camera, ImageSize size,
              double rate_hz);

  ImageSize size() const { return size_; }
  void publish(const std::array<Plane, 3>& planes, Nanos utc, bool is_full_range);

 private:
  ImageSize size_;
  Outline outline_;
  RingSpec spec_;
  std::optional<InstanceLock> lock_;
  std::unique_ptr<RingWriter> ring_;
};

}  // namespace lidard
