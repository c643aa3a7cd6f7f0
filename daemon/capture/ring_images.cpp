#include <fmt/format.h>

#include <cstring>

#include "daemon/capture/image_sources.hpp"
#include "shm_protocol/ring_reader.hpp"

namespace lidard {
namespace {

class RingImages final : public ImageSource {
 public:
  RingImages(const std::string& instance, const Camera& camera)
      : instance_(camera_instance(instance, camera.name)),
        size_(camera.lens.size),
        owner_(camera.owner) {}

 private:
  std::vector<Image> list(Nanos /*frame_start*/, Nanos until) override {
    std::vector<Image> images;
    try {
      if (!ring_ || !ring_->writer_is_present()) {
        ring_ = RingReader::open(instance_, std::string(image_stream), owner_);
      }
      const std::uint64_t end = ring_ ? ring_->published() : 0;
      for (std::uint64_t number =
               end - std::min<std::uint64_t>(end, ring_ ? ring_->shape().slot_count : 0);
           number < end; ++number) {
        if (begin(number) != nullptr) {
          images.push_back({number,
                            std::clamp(Nanos(outline_.header.start_host_ns), 0ns, until + 24h),
                            (outline_.header.flags & LIDARD_FRAME_FULL_RANGE) != 0});
        }
      }
      has_had_images_ = has_had_images_ || !images.empty();
      problem_ = images.empty() && has_had_images_
                     ? "its images have stopped, and frames go out without them"
                     : "";
      if (!images.empty()) {
        problem_ = fmt::format("no image is near a frame's time; the newest is {:.3f} s old",
                               to_seconds(utc_now() - images.back().utc));
      }
    } catch (const std::runtime_error& error) {
      problem_ = error.what();
      images.clear();
    }
    return images;
  }

  bool copy(const Image& image, std::span<std::byte> to) override {
    try {
      const std::byte* slot = begin(image.number);
      for (std::size_t plane = 0, done = 0; slot != nullptr && plane < image_planes.size();
           ++plane) {
        std::memcpy(&to[done], slot + outline_.table[plane].offset, outline_.table[plane].bytes);
        done += outline_.table[plane].bytes;
      }
      problem_.clear();
      return slot != nullptr && ring_ && ring_->is_intact(image.number);
    } catch (const std::runtime_error& error) {
      problem_ = error.what();
      return false;
    }
  }

  /// As a RingReader's. It also throws unless the frame is an image of the camera's size.
  const std::byte* begin(std::uint64_t number) {
    const std::byte* slot = ring_ ? ring_->begin(number, outline_) : nullptr;
    if (slot == nullptr) {
      return nullptr;
    }
    const auto planes = outline_.sections();
    if (planes.size() < image_planes.size() ||
        !std::ranges::equal(planes.first(3), image_planes, {}, &lidard_section::name)) {
      throw std::runtime_error("its ring holds something other than the planes y, u and v");
    }
    const ImageSize size{planes[0].shape[1], planes[0].shape[0]};
    if (size != size_ || planes[0].bytes != size.pixels() ||
        planes[1].bytes != size.chroma().pixels() || planes[2].bytes != planes[1].bytes) {
      throw std::runtime_error(fmt::format("its images are {}, and the config has {} in 4:2:0",
                                           size.text(), size_.text()));
    }
    return slot;
  }

  std::string instance_;
  ImageSize size_;
  std::optional<uid_t> owner_;
  std::optional<RingReader> ring_;
  Outline outline_;
  bool has_had_images_ = false;
};

}  // namespace

std::unique_ptr<ImageSource> open_image_ring(const std::string& instance, const Camera& camera) {
  return std::make_unique<RingImages>(instance, camera);
}

}  // namespace lidard
