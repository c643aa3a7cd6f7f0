#include "daemon/net/receiver.hpp"

#include <pthread.h>
#include <sys/eventfd.h>

#include <algorithm>

namespace lidard {
namespace {

constexpr Nanos usual_drain_interval = 40ms;
constexpr Nanos imu_period = 5ms;
constexpr Nanos idle_after = 50ms;

/// Being preempted between the two readings would look like a step of UTC.
Arrival both_clocks() {
  for (;;) {
    const Arrival now{steady_now(), utc_now()};
    if (steady_now() - now.steady < 50us) {
      return now;
    }
  }
}

}  // namespace

Receiver::Receiver() : wake_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wake_) {
    throw_errno("cannot make an eventfd");
  }
  poller_.watch(wake_.get(), true);
  thread_ = std::thread([this] { run(); });
}

void Receiver::stop() {
  if (thread_.joinable()) {
    post([this] { stopping_ = true; });
    thread_.join();
  }
}

void Receiver::post(std::move_only_function<void()> task) {
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  ::eventfd_write(wake_.get(), 1);
}

void Receiver::add(std::shared_ptr<Inlet> inlet) {
  post([this, inlet = std::move(inlet)] { served_.push_back({inlet}); });
}

void Receiver::remove(std::shared_ptr<Inlet> inlet) {
  post([this, inlet = std::move(inlet)] {
    if (const auto found = std::ranges::find(served_, inlet, &Served::inlet);
        found != served_.end()) {
      retire(*found);
      served_.erase(found);
    }
  });
}

void Receiver::retire(Served& served) {
  failure_.guard([&] { serve(served, true, true, both_clocks()); });
  failure_.guard([&] { served.inlet->senders.finish(); });
  failure_.guard([&] { follow(served, false, false); });
}

void Receiver::run_tasks() {
  std::vector<std::move_only_function<void()>> tasks;
  {
    const std::scoped_lock lock(mutex_);
    eventfd_t ignored = 0;
    ::eventfd_read(wake_.get(), &ignored);
    tasks.swap(tasks_);
  }
  for (auto& task : tasks) {
    failure_.guard([&] { task(); });
  }
  for (Served& served : served_) {
    served.wake.at = served.next_look = 0ns;
  }
}

Nanos Receiver::drain_interval(const Served& served) {
  // On a shared port, IMU samples wait for the drain.
  return std::min(served.max_interval,
                  served.imu_has_readers && !served.inlet->imu ? imu_period : usual_drain_interval);
}

Nanos Receiver::next_drain(const Served& served) {
  return std::min(served.wake.at, served.drained_at + drain_interval(served));
}

void Receiver::follow(Served& served, bool data, bool imu) {
  const Inlet& inlet = *served.inlet;
  if (std::exchange(served.followed, data) != data) {
    poller_.watch(inlet.data->fd(), data);
  }
  if (inlet.imu && std::exchange(served.imu_followed, imu) != imu) {
    poller_.watch(inlet.imu->fd(), imu);
  }
}

/// Chooses the sockets to follow, and returns when to wake anyway.
Nanos Receiver::prepare_wait() {
  Nanos wake_at = never;
  for (Served& served : served_) {
    const bool is_idle = served.drained_at - served.last_data > idle_after;
    follow(served, is_idle || served.wake.each_datagram, is_idle || served.imu_has_readers);
    wake_at = std::min(wake_at, served.followed ? served.wake.at : next_drain(served));
  }
  return wake_at;
}

void Receiver::serve(Served& served, bool data_ready, bool imu_ready, Arrival now) {
  Inlet& inlet = *served.inlet;
  // A drain that would need a wake-up of its own soon takes this one instead.
  const Nanos slack = std::min(drain_interval(served) / 2, imu_period + 500us);
  const bool drains = data_ready || now.steady + slack >= next_drain(served);
  if (inlet.imu && (imu_ready || (drains && !served.imu_followed))) {
    inlet.imu->drain(*buffers_, now, inlet.senders);
  }
  if (!drains) {
    return;
  }
  const DataSocket::Drained drained = inlet.data->drain(*buffers_, now, inlet.senders);
  served.drained_at = now.steady;
  if (drained.datagrams > 0) {
    served.last_data = now.steady;
  }
  // Deadlines must not pass over datagrams that are still queued.
  served.wake =
      drained.is_empty ? inlet.senders.advance(now.steady) : WakeRequest{now.steady, true};
  if (now.steady >= served.next_look) {
    served.next_look = now.steady + usual_drain_interval / 2;
    served.imu_has_readers = inlet.senders.look_for_imu_readers();
    served.max_interval = inlet.data->max_drain_interval(inlet.senders.limits());
  }
}

void Receiver::run_once() {
  poller_.wait(prepare_wait());
  if (poller_.is_ready(wake_.get())) {
    run_tasks();
    return;
  }
  const Arrival now = both_clocks();
  for (Served& served : served_) {
    Inlet& inlet = *served.inlet;
    if (!failure_.guard([&] {
          serve(served, poller_.is_ready(inlet.data->fd()),
                inlet.imu && poller_.is_ready(inlet.imu->fd()), now);
        })) {
      served.drained_at = now.steady;
      served.wake = {};
      failure_.guard([&] { inlet.senders.finish_feeds(); });
    }
  }
}

void Receiver::run() {
  ::pthread_setname_np(::pthread_self(), "receive");
  while (!stopping_) {
    if (!failure_.guard([this] { run_once(); })) {
      std::this_thread::sleep_for(1ms);  // An error that lasts must not take a whole core.
      run_tasks();
    }
  }
  for (Served& served : served_) {
    retire(served);
  }
}

}  // namespace lidard
