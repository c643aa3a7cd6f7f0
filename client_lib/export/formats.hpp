// Point clouds as bytes of CSV, PCD and PLY.
#pragma once

#include <lidard/frame.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace lidard {

/// Where a frame stands in its file.
struct FrameLabel {
  std::uint64_t number = 0;
  std::uint8_t sensor = 0;  ///< Unless its points have their own.
};

struct Format {
  std::string_view ending;
  /// The same length for every count, so that it can be rewritten once the count is known.
  std::string (*header)(std::uint64_t points);
  /// The frame's points, encoded into `scratch`, which only ever grows.
  std::string_view (*encode)(const FrameView& frame, FrameLabel label, std::vector<char>& scratch);
};

/// By the file's ending, in any letter case. Throws std::invalid_argument for an unknown one.
const Format& format_for(const std::string& path);

}  // namespace lidard
