#include "client_lib/export/frame_files.hpp"

#include <algorithm>
#include <stdexcept>

#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

constexpr std::string_view placeholder = "{frame}";

std::string numbered(std::string pattern, std::uint64_t frame) {
  for (std::size_t at = 0; (at = pattern.find(placeholder, at)) != std::string::npos;) {
    pattern.replace(at, placeholder.size(), std::to_string(frame));
  }
  return pattern;
}

/// A name that is misspelt, or not yet known, must not pass for part of a file's name.
std::string checked(std::string pattern) {
  const std::string rest = numbered(pattern, 0);
  if (const std::size_t open = rest.find('{'); open != std::string::npos) {
    const std::size_t close = std::min(rest.find('}', open), rest.size());
    throw std::invalid_argument(quote(pattern) + " has the unknown placeholder " +
                                quote(rest.substr(open, close + 1 - open)) +
                                "; the only one is {frame}");
  }
  return pattern;
}

}  // namespace

FrameFiles::FrameFiles(std::string pattern, Colouring colouring)
    : pattern_(checked(std::move(pattern))),
      format_(format_for(pattern_)),
      colouring_(colouring),
      joined_(!pattern_.contains(placeholder)) {
  file();
}

FrameFile& FrameFiles::file() {
  if (!file_) {
    const std::string path = numbered(pattern_, frames_);
    if (format_ == Format::png) {
      file_ = open_picture(path, colouring_);
    } else {
      file_ = format_ == Format::npz ? open_arrays(path) : open_point_file(path, format_);
    }
  }
  return *file_;
}

void FrameFiles::write(const FrameView& frame, std::uint8_t sensor) {
  const std::size_t count = frame.header().points;
  if (frame.points().size() != count || frame.time_offsets_ns().size() != count ||
      frame.tags().size() != count || frame.lines().size() != count) {
    throw std::runtime_error("the frame lacks a section that " + pattern_ + " needs");
  }
  const auto triangles = frame.triangles();
  if (!triangles.empty() && (triangles.size() % 3 != 0 || std::ranges::max(triangles) >= count ||
                             frame.normals().size() != 3 * count)) {
    throw std::runtime_error("the frame's mesh does not fit its points");
  }
  file().add(frame, {frames_, sensor});
  points_ += count;
  ++frames_;
  if (!joined_) {
    finish();
  }
}

std::string FrameFiles::describe_kept() const {
  return whole_files_ == 0
             ? "no file is written"
             : "only the first " + std::to_string(whole_files_) + " frames are written";
}

void FrameFiles::finish() {
  if (file_ && frames_ > 0) {
    file_->commit();
    ++whole_files_;
  }
  file_.reset();
}

}  // namespace lidard
