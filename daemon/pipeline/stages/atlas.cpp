#include "daemon/pipeline/stages/atlas.hpp"

#include <algorithm>
#include <numbers>

#include "shm_protocol/layout.hpp"

namespace lidard {
namespace {

// Finer cells keep more points apart in the dense middle of a pattern, and cost more.
constexpr double cells_per_point = 9;
constexpr double max_cells_per_degree = 100;  // The sensors' own resolution.
// A triangle is found at its circumcentre, which at the rim lies outside the points.
constexpr std::uint32_t margin = 16;

/// What a survey shows, in whole degrees.
struct Extent {
  int first_column = 0, columns = 0;
  int first_row = 0, rows = 0;
  double cells_per_degree = 0;
};

Extent extent_of(const kernel::Survey& survey, double max_edge_deg) {
  Extent extent;
  std::array<std::uint32_t, kernel::survey_row_words> columns{};
  int area = 0;
  for (int row = 0; row < kernel::survey_rows; ++row) {
    const int before = area;
    for (std::size_t word = 0; word < columns.size(); ++word) {
      if (const std::uint32_t bits = survey.seen[row][word]; bits != 0) {
        columns[word] |= bits;
        area += std::popcount(bits);
      }
    }
    extent.first_row = before == 0 ? row : extent.first_row;
    extent.rows = area > before ? row + 1 - extent.first_row : extent.rows;
  }
  if (area == 0) {
    return {};
  }
  // The grid is cut open at the widest gap, unless triangles could cross that.
  int widest = 0;
  for (int column = 0, gap = 0; column < 2 * kernel::survey_columns; ++column) {
    const int at = column % kernel::survey_columns;
    gap = (columns.at(at / 32) >> at % 32 & 1U) != 0 ? 0 : gap + 1;
    if (gap > widest) {
      widest = gap;
      extent.first_column = (at + 1) % kernel::survey_columns;
    }
  }
  extent.columns = kernel::survey_columns - (widest >= max_edge_deg ? widest : 0);
  const double points = (survey.sampled + 1.0) * int{kernel::survey_sampling};
  extent.cells_per_degree =
      std::min(std::sqrt(cells_per_point * points / area), max_cells_per_degree);
  return extent;
}

Atlas lay_out(std::span<const Extent> extents, double scale, double max_edge_deg) {
  constexpr double degree = std::numbers::pi / 180;
  Atlas atlas;
  for (const Extent& extent : extents) {
    if (extent.rows == 0) {
      atlas.charts.push_back({.columns = 1, .rows = 1});
      continue;
    }
    const auto columns =
        static_cast<std::uint32_t>(std::ceil(extent.columns * extent.cells_per_degree * scale));
    const double per_degree = static_cast<double>(columns) / extent.columns;
    const auto reach = static_cast<std::uint32_t>(
        std::min(max_edge_deg * per_degree + 2, double{kernel::max_reach}));
    const bool wraps = extent.columns == kernel::survey_columns;
    const kernel::Chart& chart = atlas.charts.emplace_back(
        kernel::Chart{.azimuth = static_cast<float>((extent.first_column - 180) * degree),
                      .elevation = static_cast<float>((extent.first_row - 90) * degree),
                      .cells_per_radian = static_cast<float>(per_degree / degree),
                      .first_column = wraps ? std::min(reach + 1, columns) : margin,
                      .columns = columns,
                      .first_row = atlas.height + margin,
                      .rows = static_cast<std::uint32_t>(std::ceil(extent.rows * per_degree)),
                      .wraps = wraps ? 1U : 0U});
    atlas.width = std::max(
        atlas.width, static_cast<std::uint32_t>(round_up(columns + 2 * chart.first_column, 32)));
    atlas.height += chart.rows + 2 * margin;
    atlas.reach = std::max(atlas.reach, reach);
  }
  return atlas;
}

}  // namespace

std::size_t max_atlas_cells(std::size_t points, std::size_t sensors) {
  const auto usual = static_cast<std::size_t>(cells_per_point) * points;
  return std::min<std::size_t>(3 * usual, 1U << 24U) + (sensors << 17U);
}

Atlas plan_atlas(std::span<const kernel::Survey> surveys, std::size_t points, double max_edge_deg) {
  std::vector<Extent> extents(surveys.size());
  std::ranges::transform(surveys, extents.begin(), [&](const kernel::Survey& survey) {
    return extent_of(survey, max_edge_deg);
  });
  for (double scale = 1;; scale *= 0.9) {
    Atlas atlas = lay_out(extents, scale, max_edge_deg);
    if (atlas.cells() <= max_atlas_cells(points, surveys.size())) {
      return atlas;
    }
  }
}

}  // namespace lidard
