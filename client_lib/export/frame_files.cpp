#include "client_lib/export/frame_files.hpp"

namespace lidard {
namespace {

constexpr std::string_view placeholder = "{frame}";

std::string numbered(std::string pattern, std::uint64_t frame) {
  for (std::size_t at = 0; (at = pattern.find(placeholder, at)) != std::string::npos;) {
    pattern.replace(at, placeholder.size(), std::to_string(frame));
  }
  return pattern;
}

}  // namespace

FrameFiles::FrameFiles(std::string pattern)
    : pattern_(std::move(pattern)),
      format_(format_for(pattern_)),
      joined_(pattern_.find(placeholder) == std::string::npos) {
  file();
}

OutputFile& FrameFiles::file() {
  if (!file_) {
    file_.emplace(numbered(pattern_, frames_));
    file_->append(format_.header(0));
    points_in_file_ = 0;
  }
  return *file_;
}

void FrameFiles::write(const FrameView& frame, std::uint8_t sensor) {
  const std::size_t count = frame.header().points;
  if (frame.points().size() != count || frame.time_offsets_ns().size() != count ||
      frame.tags().size() != count || frame.lines().size() != count) {
    throw std::runtime_error("the frame lacks a section that " + pattern_ + " needs");
  }
  file().append(format_.encode(frame, {frames_, sensor}, scratch_));
  points_in_file_ += count;
  points_ += count;
  ++frames_;
  if (!joined_) {
    finish();
  }
}

void FrameFiles::finish() {
  if (file_ && frames_ > 0) {
    file_->overwrite_start(format_.header(points_in_file_));
    file_->commit();
  }
  file_.reset();
}

}  // namespace lidard
