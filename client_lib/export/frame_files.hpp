#pragma once

#include <optional>

#include "client_lib/export/formats.hpp"
#include "client_lib/export/output_file.hpp"

namespace lidard {

/// Writes frames to one file, or to a file each if the name has "{frame}" in it.
class FrameFiles {
 public:
  /// Throws at once if the format is unknown or the first file cannot be written.
  explicit FrameFiles(std::string pattern);

  void write(const FrameView& frame, std::uint8_t sensor = 0);

  /// Without this call a joined file does not appear.
  void finish();

  std::uint64_t frames() const { return frames_; }
  std::uint64_t points() const { return points_; }

 private:
  OutputFile& file();

  std::string pattern_;
  const Format& format_;
  bool joined_;
  std::optional<OutputFile> file_;
  std::vector<char> scratch_;
  std::uint64_t frames_ = 0;
  std::uint64_t points_ = 0;
  std::uint64_t points_in_file_ = 0;
};

}  // namespace lidard
