#pragma once

#include <functional>
#include <optional>
#include <string>

#include "shm_protocol/ring_reader.hpp"

namespace lidard {

/// A reader's place in a stream, across the daemon's restarts.
class StreamFollower {
 public:
  enum class Result { frame, timeout, no_daemon, torn, interrupted };

  struct Request {
    Nanos deadline;  ///< On the steady clock.
    bool latest;     ///< Skip to the newest frame.
    bool retry;      ///< After a torn frame, go on to a newer one instead of reporting it.
  };

  /// An empty `stream` means the first point stream that appears.
  StreamFollower(std::string instance, std::string stream, std::optional<uid_t> trusted);

  /// Waits for a frame and passes it, in place, to `visit`.
  Result read(const Request& request, const std::function<void(const lidard_frame&)>& visit);

  const std::string& stream() const { return stream_; }
  bool has_unread() const { return ring_ && ring_->published() > place_.next; }

  /// Another of the same stream, at the newest frame.
  StreamFollower twin() const { return {instance_, stream_, trusted_}; }

 private:
  bool attach();
  Result wait(Nanos deadline);

  std::string instance_;
  std::string stream_;
  std::optional<uid_t> trusted_;
  std::optional<RingReader> ring_;
  RingPlace place_;
  std::uint64_t last_generation_ = 0;  ///< Of the last frame delivered; 0 before the first.
  Outline outline_;
};

}  // namespace lidard
