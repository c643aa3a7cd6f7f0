#include "daemon/pipeline/image_source.hpp"

#include <algorithm>

namespace lidard {

std::optional<ImageSource::Choice> ImageSource::take(const Camera& camera, Nanos frame_start,
                                                     Nanos utc, std::span<std::byte> current,
                                                     std::span<std::byte> older) {
  std::vector<Image> images = list(frame_start, utc + camera.max_offset);
  const auto copy_nearest = [&](Nanos time, Nanos tolerance,
                                std::span<std::byte> to) -> std::optional<Image> {
    const auto distance = [time](const Image& image) { return std::chrono::abs(image.utc - time); };
    std::ranges::stable_sort(images, {}, distance);
    const auto found = std::ranges::find_if(images, [&](const Image& image) {
      return distance(image) <= tolerance && copy(image, to);
    });
    return found == images.end() ? std::nullopt : std::optional(*found);
  };
  const std::optional<Image> image = copy_nearest(utc, camera.max_offset, current);
  if (!image) {
    return std::nullopt;
  }
  std::erase_if(images, [&](const Image& each) { return each.utc >= image->utc; });
  // At a camera's start, the first image is not yet old enough. Later, a neighbour stands in for a
  // dropped one.
  const Nanos target = image->utc - camera.tensor_gap;
  const bool has_begun = std::ranges::any_of(
      images, [&](const Image& each) { return each.utc <= target + camera.tensor_gap / 10; });
  if (!has_begun && !std::ranges::contains(images, 0, &Image::number) && !images.empty() &&
      problem_.empty()) {
    problem_ = "its ring does not reach back by tensor_gap_ms, so tensors repeat the current image";
  }
  return Choice{*image,
                has_begun && copy_nearest(target, camera.tensor_gap * 6 / 10, older).has_value()};
}

}  // namespace lidard
