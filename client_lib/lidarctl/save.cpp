#include <fmt/core.h>

#include "client_lib/export/frame_files.hpp"
#include "client_lib/lidarctl/commands.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {

int save(const Target& target, const std::string& out, Colouring colouring) {
  FrameFiles files(out, colouring);
  std::uint64_t missed = 0;
  std::uint64_t dropped = 0;
  std::uint64_t restarts = 0;
  std::exception_ptr failure;
  bool writing = false;
  try {
    follow(target, [&](const Frame& frame) {
      if (frame.points().data() == nullptr) {
        throw std::invalid_argument(quote(target.stream) + " is not a point stream");
      }
      if (files.frames() > 0) {
        missed += frame.missed();
        dropped += frame.header().dropped_frames;
        restarts += frame.restarted() ? 1 : 0;
      }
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
  if (dropped > 0) {
    throw std::runtime_error(fmt::format(
        "the daemon dropped {} frames in between because its device was too slow", dropped));
  }
  if (restarts > 0) {
    throw std::runtime_error(
        fmt::format("frames may be missing because the stream started anew {} times", restarts));
  }
  return files.frames() == target.frames ? 0 : 1;
}

}  // namespace lidard
