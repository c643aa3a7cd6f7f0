#pragma once

#include "client_lib/export/formats.hpp"

namespace lidard {

/// Writes frames to one file, or to a file each if the name has "{frame}" in it.
class FrameFiles {
 public:
  /// Throws at once if the format or a placeholder is unknown, or if the first file cannot be
  /// written.
  explicit FrameFiles(std::string pattern, Colouring colouring = Colouring::usual);

  void write(const FrameView& frame, std::uint8_t sensor = 0);

  /// Without this call a joined file does not appear.
  void finish();

  /// For an error message: what is left on the disk without `finish`.
  std::string describe_kept() const;

  std::uint64_t frames() const { return frames_; }
  std::uint64_t points() const { return points_; }

 private:
  FrameFile& file();

  std::string pattern_;
  Format format_;
  Colouring colouring_;
  bool joined_;
  std::unique_ptr<FrameFile> file_;
  std::uint64_t frames_ = 0;
  std::uint64_t points_ = 0;
  std::uint64_t whole_files_ = 0;
};

}  // namespace lidard
