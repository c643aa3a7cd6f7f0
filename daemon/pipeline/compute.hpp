#pragma once

#include <atomic>
#include <set>

#include "daemon/base/worker.hpp"
#include "kernels/host_device.hpp"

namespace lidard {

class Lane;

/// The device that streams share, and the threads that use it. For any thread. The streams must
/// have been let go of before it is destroyed.
class Compute {
 public:
  /// Without threads, streams work on the thread that feeds them, which gets their exceptions.
  enum class Threading { own_threads, none };

  explicit Compute(std::unique_ptr<Device> device, Threading threading = Threading::own_threads);
  Compute(const Compute&) = delete;
  Compute& operator=(const Compute&) = delete;
  ~Compute();

  bool has_threads() const { return threading_ == Threading::own_threads; }
  bool is_host() const { return is_host_; }
  std::string device_name() const { return device_.get()->name(); }

  /// Each lane moves to it at its next task.
  void replace_device(std::unique_ptr<Device> device);

  /// For all the streams that only decode, which is short work. Every other stream has a lane of
  /// its own, so that it never waits for a heavier one.
  const std::shared_ptr<Lane>& shared_lane() const { return shared_lane_; }

  /// Destroys what the task holds on a thread of its own, since freeing a ring can take seconds.
  void dispose(Worker::Task task) { post(disposer_, std::move(task)); }

  /// Returns when no lane has a task, and all is disposed of.
  void drain() const;

  /// When the oldest running task on a device other than the host began, or `never`.
  Nanos busy_since() const;

  /// What tasks have thrown.
  const LastFailure& failure() const { return failure_; }

 private:
  friend class Lane;

  void post(Worker& worker, Worker::Task task);

  Threading threading_;
  Shared<std::shared_ptr<const Device>> device_;
  std::atomic<bool> is_host_;
  std::atomic<std::uint32_t> tasks_ = 0;
  LastFailure failure_;
  mutable std::mutex mutex_;
  std::set<const Lane*> lanes_;
  std::shared_ptr<Lane> shared_lane_;
  Worker disposer_{"dispose", failure_};
};

/// A thread, and its own queue on the device.
class Lane {
 public:
  explicit Lane(Compute& compute);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane();

  /// Each stream bounds how many of its tasks are waiting.
  void post(Worker::Task task);
  void drain() { worker_.drain(); }

  // For tasks.
  bool is_on_host() const { return compute_.is_host(); }
  const std::shared_ptr<Device>& device();
  const std::shared_ptr<Device>& host();

 private:
  friend class Compute;

  Compute& compute_;
  std::shared_ptr<const Device> original_;
  std::shared_ptr<Device> twin_, host_;
  std::atomic<Nanos> busy_since_{never};
  Worker worker_;
};

}  // namespace lidard
