#include <fmt/format.h>

#include <algorithm>

#include "daemon/capture/image_sources.hpp"
#include "shm_protocol/accounts.hpp"
#include "shm_protocol/input_ring.hpp"

namespace lidard {
namespace {

constexpr std::uint64_t max_listed_images = 2048;  // More than the fastest camera's ring has.

class RingImages final : public ImageSource {
 public:
  RingImages(const std::string& instance, const Camera& camera)
      : instance_(camera_instance(instance, camera.name)),
        size_(camera.lens.size),
        owners_(trusted_owners(camera.owner)) {}

 private:
  std::vector<Image> list(Nanos /*frame_start*/, Nanos until) override {
    try {
      if (!ring_ || !ring_->writer_is_present()) {
        images_.clear();
        ring_ = InputRing::open(instance_, std::string(image_stream), owners_);
      }
      if (ring_) {
        add_new_images(*ring_, until);
      }
      has_had_images_ = has_had_images_ || !images_.empty();
      problem_ = has_had_images_ ? "its images have stopped, and frames go out without them" : "";
      if (!images_.empty()) {
        problem_ = fmt::format("no image is near a frame's time; the newest is {:.3f} s old",
                               to_seconds(utc_now() - images_.back().utc));
      }
    } catch (const std::runtime_error& error) {
      fail(error.what());
    }
    return images_;
  }

  bool copy(const Image& image, std::span<std::byte> to) override {
    const InputRing* ring = ring_ ? &*ring_ : nullptr;
    try {
      if (ring == nullptr || !read_outline(*ring, image.number)) {
        return false;
      }
      for (const lidard_section& plane : outline_.sections().first(image_planes.size())) {
        if (!ring->read_section(image.number, plane, to)) {
          return false;
        }
        to = to.subspan(plane.bytes);
      }
      problem_.clear();
      return true;
    } catch (const std::runtime_error& error) {
      fail(error.what());
      return false;
    }
  }

  /// The next frame opens the ring anew.
  void fail(const std::string& problem) {
    problem_ = problem;
    ring_.reset();
    images_.clear();
  }

  void add_new_images(const InputRing& ring, Nanos until) {
    const std::uint64_t end = ring.published();
    const std::uint64_t first =
        end - std::min({end, std::uint64_t{ring.shape().slot_count}, max_listed_images});
    std::erase_if(images_,
                  [&](const Image& each) { return each.number < first || each.number >= end; });
    for (std::uint64_t number = images_.empty() ? first : images_.back().number + 1; number < end;
         ++number) {
      if (read_outline(ring, number)) {
        images_.push_back({number,
                           std::clamp(Nanos(outline_.header.start_host_ns), 0ns, until + 24h),
                           (outline_.header.flags & LIDARD_FRAME_FULL_RANGE) != 0});
      }
    }
  }

  /// As an InputRing's. It also throws unless the frame is an image of the camera's size.
  bool read_outline(const InputRing& ring, std::uint64_t number) {
    if (!ring.read_outline(number, outline_)) {
      return false;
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
    return true;
  }

  std::string instance_;
  ImageSize size_;
  std::vector<uid_t> owners_;
  std::optional<InputRing> ring_;
  std::vector<Image> images_;  ///< Those of the ring that have been looked at, oldest first.
  Outline outline_;
  bool has_had_images_ = false;
};

}  // namespace

std::unique_ptr<ImageSource> open_image_ring(const std::string& instance, const Camera& camera) {
  return std::make_unique<RingImages>(instance, camera);
}

}  // namespace lidard
