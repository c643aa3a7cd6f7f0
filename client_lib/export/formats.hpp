// The kinds of file that frames can be written to.
#pragma once

#include <lidard/frame.hpp>
#include <memory>
#include <string>

namespace lidard {

/// Where a frame stands in its file.
struct FrameLabel {
  std::uint64_t number = 0;
  std::uint8_t sensor = 0;  ///< Unless its points have their own.
};

/// What a picture's colours show.
/// The usual is depth for a stream with a camera, and else height.
enum class Colouring { usual, height, reflectivity, depth, dense_depth };

/// A file of one or more frames. It appears only when it is committed.
class FrameFile {
 public:
  FrameFile() = default;
  FrameFile(const FrameFile&) = delete;
  FrameFile& operator=(const FrameFile&) = delete;
  virtual ~FrameFile() = default;

  /// The frame's sections agree with each other.
  virtual void add(const FrameView& frame, FrameLabel label) = 0;
  virtual void commit() = 0;
};

enum class Format { csv, pcd, ply, png, npz };

/// By the file's ending, in any letter case. Throws std::invalid_argument for an unknown one.
Format format_for(const std::string& path);

/// All throw if the file cannot be written.
std::unique_ptr<FrameFile> open_point_file(const std::string& path, Format format);
std::unique_ptr<FrameFile> open_arrays(const std::string& path);
std::unique_ptr<FrameFile> open_picture(const std::string& path, Colouring colouring);

}  // namespace lidard
