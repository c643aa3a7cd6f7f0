#pragma once

#include <Eigen/Core>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace lidard {

/// From dark blue at 0 through green to yellow at 1.
Eigen::Array3f colour_at(float share);

std::string encode_png(std::uint32_t width, std::uint32_t height,
                       const std::vector<std::uint8_t>& rgb);

/// A picture with a depth buffer. It is drawn at twice its size, which smooths edges.
class Canvas {
 public:
  static constexpr int width = 1280;
  static constexpr int height = 720;

  struct Vertex {
    float x, y;             ///< In pixels, from the top left.
    float nearness;         ///< 1 / depth; nothing is drawn unless it is positive.
    Eigen::Array3f colour;  ///< From 0 to 1.
  };

  void draw_point(const Vertex& vertex);
  /// In front of all else. Its ends are in pixels.
  void draw_stroke(const Eigen::Vector2f& from, const Eigen::Vector2f& to,
                   const Eigen::Array3f& colour);
  void draw_triangle(const Vertex& a, const Vertex& b, const Vertex& c);

  std::string to_png() const;

 private:
  static constexpr int fine = 2;

  struct Sample {
    float nearness = 0;
    std::array<std::uint8_t, 3> colour{18, 20, 26};
  };

  void paint(int x, int y, float nearness, const Eigen::Array3f& colour);

  std::vector<Sample> samples_ = std::vector<Sample>(std::size_t{width} * height * fine * fine);
};

}  // namespace lidard
