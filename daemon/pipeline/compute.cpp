#include "daemon/pipeline/compute.hpp"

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
  // The count goes down when the task has let go of all that it holds, whether it ran or not.
  const auto count_down = [](Compute* compute) {
    if (--compute->tasks_ == 0) {
      compute->tasks_.notify_all();
    }
  };
  struct Counted {
    std::unique_ptr<Compute, decltype(count_down)> count;
    Worker::Task task;

    void operator()() { task(); }
  };
  ++tasks_;
  worker.post(Counted{{this, count_down}, std::move(task)});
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
    const auto rest = [](Lane* lane) { lane->busy_since_ = never; };
    const std::unique_ptr<Lane, decltype(rest)> at_the_end(this);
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
