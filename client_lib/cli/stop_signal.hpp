#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "shm_protocol/clock.hpp"

namespace lidard {

/// Turns SIGTERM, SIGINT and SIGHUP into a request to stop, and ends the process 0.8 s later if it
/// is still there, whatever it is stuck in. Make it before any other thread.
class StopSignal {
 public:
  enum class Hangup { stops, reloads };

  /// `forced_status` is the exit status of a process that had to be ended.
  explicit StopSignal(int forced_status, Hangup hangup = Hangup::stops);
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

  bool requested() const;

  /// Replaces the action. It runs on another thread, or at once if the request has come.
  void on_request(std::function<void()> action);

  /// The same for SIGHUP, where that reloads.
  void on_reload(std::function<void()> action);

  /// Runs just before the process is ended by force.
  void on_forced_exit(std::function<void()> action);

 private:
  void watch(int forced_status, Hangup hangup);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::function<void()> action_;
  std::function<void()> reload_;
  std::function<void()> last_action_;
  bool reload_wanted_ = false;
  bool requested_ = false;
  bool leaving_ = false;
  std::thread thread_;
};

}  // namespace lidard
