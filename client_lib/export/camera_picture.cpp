#include "client_lib/export/camera_picture.hpp"

#include <cmath>

#include "client_lib/export/canvas.hpp"

namespace lidard {
namespace {

/// Out of the tensor's current image, which may have been scaled.
std::vector<std::uint8_t> grey_image(const FrameView& frame, std::size_t width,
                                     std::size_t height) {
  std::vector<std::uint8_t> rgb(3 * width * height, 20);
  const auto tensor = frame.section<std::uint8_t>("yuv_tensor");
  const lidard_section* shape = lidard_find_section(&frame.raw(), "yuv_tensor");
  if (tensor.empty() || shape->rank != 3 || shape->shape[0] != 12) {
    return rgb;
  }
  const std::size_t rows = shape->shape[1];
  const std::size_t columns = shape->shape[2];
  for (std::size_t pixel = 0; pixel < width * height; ++pixel) {
    const std::size_t y = (2 * (pixel / width) + 1) * rows / height;
    const std::size_t x = (2 * (pixel % width) + 1) * columns / width;
    std::fill_n(&rgb[3 * pixel], 3,
                tensor[((6 + y % 2 + 2 * (x % 2)) * rows + y / 2) * columns + x / 2]);
  }
  return rgb;
}

}  // namespace

std::string draw_depth(const FrameView& frame, const char* section) {
  const auto depths = frame.section<float>(section);
  const lidard_section* shape = lidard_find_section(&frame.raw(), section);
  if (depths.empty() || shape->rank != 2) {
    throw std::invalid_argument(std::string("only a stream with a camera has ") + section +
                                " to show");
  }
  const std::uint32_t width = shape->shape[1];
  std::vector<std::uint8_t> rgb = grey_image(frame, width, shape->shape[0]);
  float nearest = INFINITY;
  float farthest = 0;
  for (const float depth : depths) {
    nearest = std::fmin(nearest, depth);
    farthest = std::fmax(farthest, depth);
  }
  const bool is_sparse = std::string_view(section) == "depth";
  const float cover = is_sparse ? 1 : 0.65F;
  for (std::size_t pixel = 0; pixel < depths.size(); ++pixel) {
    // A point is drawn 2 pixels wide.
    const float depth = is_sparse && pixel % width > 0 ? std::fmin(depths[pixel], depths[pixel - 1])
                                                       : depths[pixel];
    if (depth > 0) {
      const Eigen::Array3f colour =
          colour_at(std::log(farthest / depth) / std::log(farthest / nearest));
      for (int channel = 0; channel < 3; ++channel) {
        std::uint8_t& value = rgb[3 * pixel + channel];
        value = static_cast<std::uint8_t>(cover * 255 * colour[channel] +
                                          (1 - cover) * static_cast<float>(value));
      }
    }
  }
  return encode_png(width, shape->shape[0], rgb);
}

}  // namespace lidard
