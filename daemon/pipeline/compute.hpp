#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "kernels/host_device.hpp"

namespace lidard {

/// The device that streams share, and the thread that waits for it.
class Compute {
 public:
  /// Without a thread, streams work on the thread that feeds them.
  enum class Threading { own_thread, none };

  explicit Compute(std::unique_ptr<Device> device, Threading threading = Threading::own_thread);
  Compute(const Compute&) = delete;
  Compute& operator=(const Compute&) = delete;
  ~Compute();

  bool has_thread() const { return thread_.joinable(); }
  bool began_on_host() const { return first_->is_host(); }

  /// Needs the thread. Each stream bounds how many of its tasks are waiting.
  void submit(std::packaged_task<void()> task);

  /// Returns when all that was submitted is done.
  void drain();

  /// For tasks. The host, once the first device has failed.
  Device& device() { return failed_ ? *host_ : *first_; }
  void give_up_on_device(const std::exception& error);

  /// Both for any thread: why the first device was given up, or empty; and when the running task
  /// began, or `never`.
  std::string failure() const;
  Nanos busy_since() const { return busy_since_; }

 private:
  void run();

  std::unique_ptr<Device> first_;
  std::unique_ptr<Device> host_ = make_host_device();
  bool failed_ = false;
  std::string failure_;
  std::atomic<Nanos> busy_since_{never};
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::packaged_task<void()>> tasks_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace lidard
