#include "client_lib/export/legend.hpp"

#include <fmt/format.h>

#include <map>

namespace lidard {
namespace {

using Eigen::Array3f;
using Eigen::Vector2f;

constexpr float axis_pixels = 60;
constexpr float longest_bar_pixels = 240;
constexpr float grid_pixels = 3;  // Of the letters.
constexpr float letter_pixels = 7 * grid_pixels;

/// Writes a text around that place, with the few letters that the legend needs.
void draw_text(Canvas& canvas, std::string_view text, const Vector2f& middle,
               const Array3f& colour) {
  // Each is one line through points of a grid: x from 0 to 4, and y from 0 at the top to 6.
  static const std::map<char, std::string_view> letters{
      {'0', "0040460600"},   {'1', "112026"},
      {'2', "004043030646"}, {'5', "400003434606"},
      {'.', "2626"},         {'m', "06022226224246"},
      {'x', "0246240642"},   {'y', "02244206"},
      {'z', "02420646"},     {' ', ""}};
  Vector2f corner = middle - Vector2f(letter_pixels * static_cast<float>(text.size()) / 2, 10);
  for (const char letter : text) {
    const std::string_view line = letters.at(letter);
    const auto point = [&](std::size_t at) -> Vector2f {
      return corner +
             grid_pixels * Eigen::Vector2i(line[at] - '0', line[at + 1] - '0').cast<float>();
    };
    for (std::size_t at = 2; at < line.size(); at += 2) {
      canvas.draw_stroke(point(at - 2), point(at), colour);
    }
    corner.x() += letter_pixels;
  }
}

void draw_axes(Canvas& canvas, const Eigen::Matrix3f& view) {
  const Vector2f origin(100, Canvas::height - 70);
  for (int axis = 0; axis < 3; ++axis) {
    const Vector2f along(-view(axis, 1), -view(axis, 2));
    const Array3f colour = Array3f::Constant(0.3F) + 0.7F * Eigen::Vector3f::Unit(axis).array();
    const Vector2f tip = origin + axis_pixels * along;
    canvas.draw_stroke(origin, tip, colour);
    draw_text(canvas, std::string_view("xyz").substr(axis, 1), tip + 16 * along.normalized(),
              colour);
  }
}

void draw_scale(Canvas& canvas, float pixels_per_metre) {
  // The longest that fits, of 1, 2 or 5 times a power of ten.
  const double most_m = longest_bar_pixels / pixels_per_metre;
  const int power = static_cast<int>(std::floor(std::log10(most_m)));
  double metres = 0;
  for (const int digit : {1, 2, 5}) {
    const double length = digit * std::pow(10.0, power);
    metres = digit == 1 || length <= most_m ? length : metres;
  }
  const Array3f white = Array3f::Constant(1);
  const Vector2f right(Canvas::width - 50, Canvas::height - 40);
  const Vector2f left = right - Vector2f(static_cast<float>(metres) * pixels_per_metre, 0);
  canvas.draw_stroke(left, right, white);
  for (const Vector2f& end : {left, right}) {
    canvas.draw_stroke(end, end - Vector2f(0, 8), white);
  }
  draw_text(canvas, fmt::format("{:.{}f} m", metres, std::max(-power, 0)),
            (left + right) / 2 - Vector2f(0, 24), white);
}

}  // namespace

void draw_legend(Canvas& canvas, const Eigen::Matrix3f& view, float pixels_per_metre) {
  // Outside these, the points are junk, or there are none.
  if (view.allFinite() && pixels_per_metre > 1e-3F && pixels_per_metre < 1e5F) {
    draw_axes(canvas, view);
    draw_scale(canvas, pixels_per_metre);
  }
}

}  // namespace lidard
