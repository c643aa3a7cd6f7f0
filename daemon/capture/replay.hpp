#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "daemon/assembly/senders.hpp"
#include "daemon/capture/capture_reader.hpp"

namespace lidard {

/// The wait after a file's end, which lets a reader find the ring of even a tiny one.
inline constexpr Nanos replay_linger = 300ms;

struct ReplayPlan {
  std::string path;
  double speed = 1;
  bool loop = false;
};

/// A thread that plays a capture into `senders` at its recorded pace. Deadlines run on the
/// capture's time, so the frames are the same at any speed.
class Replay {
 public:
  /// `ended` gets the error, or null, on that thread; it is not called after a stop.
  Replay(ReplayPlan plan, std::unique_ptr<CaptureReader> reader, Senders senders,
         std::function<void(std::exception_ptr)> ended);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay() = default;

 private:
  bool run();
  bool play();
  void advance(Nanos played);
  bool pass_time(Nanos until);
  Nanos real_time_of(Nanos played) const;
  bool sleep_until(Nanos when);

  ReplayPlan plan_;
  std::unique_ptr<CaptureReader> reader_;
  Senders senders_;
  Nanos started_ = steady_now();
  Nanos played_{};  ///< The capture's time since the start, over all rounds.
  Nanos
      disorder_{};  ///< How far capture times have run backwards. Deadlines wait that much longer.
  Demand demand_;
  std::mutex mutex_;
  std::condition_variable_any sleep_;
  std::stop_token stop_;
  std::jthread thread_;
};

}  // namespace lidard
