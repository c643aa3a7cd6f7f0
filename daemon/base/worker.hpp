#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <thread>

#include "daemon/base/last_failure.hpp"

namespace lidard {

/// Runs tasks in order on a thread of its own, which starts with the first task. Any thread may
/// post them.
class Worker {
 public:
  using Task = std::move_only_function<void()>;

  /// What a task throws goes to `failure`, which must outlive this.
  Worker(const char* name, LastFailure& failure) : name_(name), failure_(failure) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// Finishes the tasks first.
  ~Worker();

  void post(Task task);

  /// Returns when there is no task left.
  void drain();

  std::size_t waiting() const;

 private:
  void run();

  const char* name_;
  LastFailure& failure_;
  mutable std::mutex mutex_;
  std::condition_variable posted_, emptied_;
  std::deque<Task> tasks_;  ///< The running one stays at the front, moved from.
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace lidard
