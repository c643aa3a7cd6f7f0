#include <fmt/core.h>

#include "client_lib/export/frame_files.hpp"
#include "client_lib/lidarctl/commands.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {

int save(const Target& target, const std::string& out, Colouring colouring) {
  FrameFiles files(out, colouring);
  std::uint64_t missed = 0;
  std::exception_ptr failure;
  bool writing = false;
  try {
    follow(target, [&](const Frame& frame) {
      if (frame.points().data() == nullptr) {
        throw std::invalid_argument(quote(target.stream) + " is not a point stream");
      }
      missed += files.frames() > 0 ? frame.missed() : 0;
      writing = true;
      files.write(frame);
      writing = false;
    });
  } catch (const std::runtime_error&) {
    if (writing || files.frames() == 0) {
      throw;
    }
    failure = std::current_exception();  // Live frames cannot be had again: keep those that came.
  }
  files.finish();
  fmt::print(stderr, "lidarctl: saved {} points in {} of {} frames to {}\n", files.points(),
             files.frames(), target.frames, out);
  if (failure) {
    std::rethrow_exception(failure);
  }
  if (missed > 0) {
    throw std::runtime_error(
        fmt::format("{} frames in between were missed because writing was too slow", missed));
  }
  return files.frames() == target.frames ? 0 : 1;
}

}  // namespace lidard
