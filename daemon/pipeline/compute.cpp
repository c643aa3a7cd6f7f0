#include "daemon/pipeline/compute.hpp"

#include "daemon/base/finally.hpp"

namespace lidard {

Compute::Compute(std::unique_ptr<Device> device, Threading threading) : threading_(threading) {
  replace_device(std::move(device));
  shared_lane_ = std::make_shared<Lane>(*this);
  dispose([] {});  // Its thread starts now, because a deleter must not fail.
}

Compute::~Compute() { drain(); }

void Compute::replace_device(std::unique_ptr<Device> device) {
  const bool is_host = device->is_host();
  std::shared_ptr<const Device> old = device_.get();
  device_.set(std::move(device));
  is_host_ = is_host;
  if (old) {
    dispose([old = std::move(old)] {});
  }
}

void Compute::post(Worker& worker, Worker::Task task) {
  if (!has_threads()) {
    task();
    return;
  }
  ++tasks_;
  Finally count_down([this] {
    if (--tasks_ == 0) {
      tasks_.notify_all();
    }
  });
  // The task lets go of all that it holds before the count goes down, so `drain` waits for that
  // too.
  worker.post([counted = std::move(count_down), task = std::move(task)]() mutable {
    std::exchange(task, nullptr)();
  });
}

void Compute::drain() const {
  for (std::uint32_t left = 0; (left = tasks_) > 0;) {
    tasks_.wait(left);
  }
}

Nanos Compute::busy_since() const {
  const std::scoped_lock lock(mutex_);
  Nanos oldest = never;
  for (const Lane* lane : lanes_) {
    oldest = std::min(oldest, lane->busy_since_.load());
  }
  return oldest;
}

Lane::Lane(Compute& compute) : compute_(compute), worker_("compute", compute.failure_) {
  const std::scoped_lock lock(compute_.mutex_);
  compute_.lanes_.insert(this);
}

Lane::~Lane() {
  const std::scoped_lock lock(compute_.mutex_);
  compute_.lanes_.erase(this);
}

void Lane::post(Worker::Task task) {
  compute_.post(worker_, [this, task = std::move(task)]() mutable {
    const Finally rest([this] { busy_since_ = never; });
    busy_since_ = is_on_host() ? never : steady_now();
    task();
  });
}

const std::shared_ptr<Device>& Lane::device() {
  if (std::shared_ptr<const Device> original = compute_.device_.get(); original != original_) {
    twin_ = original->twin();
    original_ = std::move(original);
  }
  return twin_;
}

const std::shared_ptr<Device>& Lane::host() {
  if (!host_) {
    host_ = make_host_device();
  }
  return host_;
}

}  // namespace lidard
