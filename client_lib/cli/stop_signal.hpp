#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "shm_protocol/clock.hpp"

namespace lidard {

/// Turns SIGTERM and SIGINT into a request to stop, and ends the process 0.8 s later if it is
/// still there, whatever it is stuck in. Make it before any other thread.
class StopSignal {
 public:
  /// `forced_status` is the exit status of a process that had to be ended.
  explicit StopSignal(int forced_status);
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

  bool requested() const;

  /// Replaces the action. It runs on another thread, or at once if the request has come.
  void on_request(std::function<void()> action);

 private:
  void watch(int forced_status);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::function<void()> action_;
  bool requested_ = false;
  bool leaving_ = false;
  std::thread thread_;
};

}  // namespace lidard
