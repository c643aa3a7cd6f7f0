#include "daemon/base/worker.hpp"

#include <pthread.h>

namespace lidard {

Worker::~Worker() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  posted_.notify_one();
  if (thread_.joinable()) {
    thread_.join();
  }
}

void Worker::post(Task task) {
  {
    const std::scoped_lock lock(mutex_);
    if (!thread_.joinable()) {
      thread_ = std::thread([this] { run(); });
    }
    tasks_.push_back(std::move(task));
  }
  posted_.notify_one();
}

void Worker::drain() {
  std::unique_lock lock(mutex_);
  emptied_.wait(lock, [this] { return tasks_.empty(); });
}

std::size_t Worker::waiting() const {
  const std::scoped_lock lock(mutex_);
  return tasks_.size();
}

void Worker::run() {
  ::pthread_setname_np(::pthread_self(), name_);
  for (std::unique_lock lock(mutex_);;) {
    posted_.wait(lock, [this] { return is_ending_ || !tasks_.empty(); });
    if (tasks_.empty()) {
      return;
    }
    Task task = std::move(tasks_.front());
    lock.unlock();
    failure_.guard([&] { task(); });
    task = nullptr;  // What it holds may post a task as it goes.
    lock.lock();
    tasks_.pop_front();
    if (tasks_.empty()) {
      emptied_.notify_all();
    }
  }
}

}  // namespace lidard
