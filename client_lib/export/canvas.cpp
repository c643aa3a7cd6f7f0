#include "client_lib/export/canvas.hpp"

#include <png.h>

#include <algorithm>
#include <stdexcept>

namespace lidard {
namespace {

/// Twice the signed area of the triangle from a to b to (x, y).
float side(const Canvas::Vertex& a, const Canvas::Vertex& b, float x, float y) {
  return (b.x - a.x) * (y - a.y) - (b.y - a.y) * (x - a.x);
}

/// Leaves out what is behind the eye, far outside the picture, or not a number.
bool is_drawable(const Canvas::Vertex& vertex) {
  return vertex.nearness > 0 && std::abs(vertex.x) < 4 * Canvas::width &&
         std::abs(vertex.y) < 4 * Canvas::width;
}

}  // namespace

void Canvas::paint(int x, int y, float nearness, const Eigen::Array3f& colour) {
  if (x < 0 || x >= width * fine || y < 0 || y >= height * fine) {
    return;
  }
  if (Sample& sample = samples_[y * width * fine + x]; nearness > sample.nearness) {
    sample.nearness = nearness;
    for (int i = 0; i < 3; ++i) {
      sample.colour[i] =
          static_cast<std::uint8_t>(std::fmin(std::fmax(colour[i], 0.0F), 1.0F) * 255);
    }
  }
}

void Canvas::draw_point(const Vertex& vertex) {
  constexpr int size = 4;
  if (is_drawable(vertex)) {
    for (int i = 0; i < size * size; ++i) {
      paint(static_cast<int>(vertex.x * fine) + i % size - size / 2,
            static_cast<int>(vertex.y * fine) + i / size - size / 2, vertex.nearness,
            vertex.colour);
    }
  }
}

void Canvas::draw_stroke(const Eigen::Vector2f& from, const Eigen::Vector2f& to,
                         const Eigen::Array3f& colour) {
  const int steps = 1 + static_cast<int>((to - from).norm() * fine);
  for (int step = 0; step <= steps; ++step) {
    const Eigen::Vector2f at =
        from + (to - from) * (static_cast<float>(step) / static_cast<float>(steps));
    draw_point({at.x(), at.y(), std::numeric_limits<float>::infinity(), colour});
  }
}

void Canvas::draw_triangle(const Vertex& a, const Vertex& b, const Vertex& c) {
  const float area = side(a, b, c.x, c.y);
  if (!is_drawable(a) || !is_drawable(b) || !is_drawable(c) || area == 0) {
    return;
  }
  const auto span = [](std::initializer_list<float> values, int size) {
    return std::pair(std::max(static_cast<int>(std::min(values) * fine), 0),
                     std::min(static_cast<int>(std::max(values) * fine), size * fine - 1));
  };
  const auto [left, right] = span({a.x, b.x, c.x}, width);
  const auto [top, bottom] = span({a.y, b.y, c.y}, height);
  for (int row = top; row <= bottom; ++row) {
    for (int column = left; column <= right; ++column) {
      const float x = (static_cast<float>(column) + 0.5F) / fine;
      const float y = (static_cast<float>(row) + 0.5F) / fine;
      const float u = side(b, c, x, y) / area;
      const float v = side(c, a, x, y) / area;
      const float w = side(a, b, x, y) / area;
      if (u >= 0 && v >= 0 && w >= 0) {
        paint(column, row, u * a.nearness + v * b.nearness + w * c.nearness,
              u * a.colour + v * b.colour + w * c.colour);
      }
    }
  }
}

std::string Canvas::to_png() const {
  std::vector<std::uint8_t> pixels(std::size_t{width} * height * 3);
  for (int pixel = 0; pixel < width * height; ++pixel) {
    const int first = (pixel / width * width * fine + pixel % width) * fine;
    for (int channel = 0; channel < 3; ++channel) {
      int sum = 0;
      for (int i = 0; i < fine * fine; ++i) {
        sum += samples_[first + i / fine * width * fine + i % fine].colour[channel];
      }
      pixels[3 * pixel + channel] = static_cast<std::uint8_t>(sum / (fine * fine));
    }
  }
  return encode_png(width, height, pixels);
}

Eigen::Array3f colour_at(float share) {
  const std::array<Eigen::Array3f, 4> stops{
      {{0.25F, 0.3F, 0.85F}, {0.1F, 0.7F, 0.8F}, {0.45F, 0.85F, 0.35F}, {1, 0.85F, 0.25F}}};
  const float place = std::fmin(std::fmax(share, 0.0F), 0.999F) * (stops.size() - 1);
  const auto stop = static_cast<std::size_t>(place);
  return stops[stop] + (stops[stop + 1] - stops[stop]) * (place - std::floor(place));
}

std::string encode_png(std::uint32_t width, std::uint32_t height,
                       const std::vector<std::uint8_t>& rgb) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = width,
                  .height = height,
                  .format = PNG_FORMAT_RGB,
                  .flags = PNG_IMAGE_FLAG_FAST};
  png_alloc_size_t size = 2 * rgb.size() + 1024;
  std::string bytes(size, '\0');
  if (::png_image_write_to_memory(&image, bytes.data(), &size, 0, rgb.data(), 0, nullptr) == 0) {
    throw std::runtime_error(std::string("cannot encode the picture: ") + image.message);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace lidard
