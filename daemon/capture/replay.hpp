#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <set>
#include <thread>

#include "daemon/capture/capture.hpp"

namespace lidard {

/// The wait after a capture's end, which lets a reader find the ring of even a tiny one.
inline constexpr Nanos replay_linger = 300ms;

struct ReplayPlan {
  std::vector<std::string> paths;
  double speed = 1;
  bool loop = false;
};

/// A thread that plays a capture into `senders` at its recorded pace. Deadlines run on the
/// capture's time, so the frames are the same at any speed.
class Replay {
 public:
  /// All are called on that thread.
  struct Events {
    /// Before the first datagram for which these units hold.
    std::move_only_function<void(const StoredUnits&)> listed;
    /// With the error, or null. It is not called after a stop.
    std::move_only_function<void(std::exception_ptr)> ended;
  };

  Replay(ReplayPlan plan, Capture& capture, Senders senders, Events events);

 private:
  bool run();
  bool play();
  bool pass_time(const Capture::Record& record);
  void log_new_warnings();
  Nanos real_time_of(Nanos played) const;
  bool sleep_until(Nanos when);

  ReplayPlan plan_;
  Capture& capture_;
  Senders senders_;
  Events events_;
  Nanos started_ = steady_now();
  WakeRequest wake_;
  std::set<std::string> logged_;
  std::mutex mutex_;
  std::condition_variable_any sleep_;
  std::stop_token stop_;
  std::jthread thread_;
};

}  // namespace lidard
