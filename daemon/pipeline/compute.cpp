#include "daemon/pipeline/compute.hpp"

#include <pthread.h>

namespace lidard {

Compute::Compute(std::unique_ptr<Device> device, Threading threading) : first_(std::move(device)) {
  if (threading == Threading::own_thread) {
    thread_ = std::thread([this] { run(); });
  }
}

Compute::~Compute() {
  if (has_thread()) {
    submit(std::packaged_task<void()>([this] { stopping_ = true; }));
    thread_.join();
  }
}

void Compute::submit(std::packaged_task<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  changed_.notify_one();
}

void Compute::drain() {
  if (has_thread()) {
    std::packaged_task<void()> marker([] {});
    const std::future<void> done = marker.get_future();
    submit(std::move(marker));
    done.wait();
  }
}

void Compute::run() {
  ::pthread_setname_np(::pthread_self(), "compute");
  while (!stopping_) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !tasks_.empty(); });
    std::packaged_task<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    busy_since_ = steady_now();
    task();
    busy_since_ = never;
  }
}

void Compute::give_up_on_device(const std::exception& error) {
  failed_ = true;
  const std::scoped_lock lock(mutex_);
  failure_ = error.what();
}

std::string Compute::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

}  // namespace lidard
