#include "daemon/net/receiver.hpp"

#include <pthread.h>
#include <sys/eventfd.h>

#include <algorithm>

namespace lidard {
namespace {

constexpr Nanos max_drain_interval = 40ms;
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

Receiver::~Receiver() {
  post([this] { stopping_ = true; });
  thread_.join();
}

void Receiver::post(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  ::eventfd_write(wake_.get(), 1);
}

void Receiver::add(std::shared_ptr<Inlet> inlet) {
  post([this, inlet = std::move(inlet)] {
    served_.push_back({inlet});
    watch_imu(*inlet, true);
  });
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
  serve(served, true, served.inlet->imu.has_value(), both_clocks());
  served.inlet->senders.finish();
  follow(served, false);
  watch_imu(*served.inlet, false);
}

void Receiver::run_tasks() {
  std::vector<std::function<void()>> tasks;
  {
    const std::lock_guard lock(mutex_);
    eventfd_t ignored = 0;
    ::eventfd_read(wake_.get(), &ignored);
    tasks.swap(tasks_);
  }
  for (const auto& task : tasks) {
    task();
  }
  for (Served& served : served_) {
    served.demand.at = 0ns;
  }
}

Nanos Receiver::drain_interval(const Inlet& inlet) {
  // On a shared port, IMU samples wait for the drain.
  return std::min(inlet.data.patience(inlet.senders.sensors()),
                  inlet.imu ? max_drain_interval : imu_period);
}

void Receiver::watch_imu(const Inlet& inlet, bool on) const {
  if (inlet.imu) {
    poller_.watch(inlet.imu->fd(), on);
  }
}

void Receiver::follow(Served& served, bool on) {
  if (std::exchange(served.followed, on) != on) {
    poller_.watch(served.inlet->data.fd(), on);
  }
}

/// Chooses the data sockets to follow, and returns when to wake anyway.
Nanos Receiver::prepare_wait() {
  Nanos wake_at = never;
  for (Served& served : served_) {
    follow(served,
           served.demand.each_datagram || served.drained_at - served.last_data > idle_after);
    wake_at =
        std::min({wake_at, served.demand.at,
                  served.followed ? never : served.drained_at + drain_interval(*served.inlet)});
  }
  return wake_at;
}

void Receiver::serve(Served& served, bool data_ready, bool imu_ready, Arrival now) {
  Inlet& inlet = *served.inlet;
  if (imu_ready && inlet.imu) {
    inlet.imu->drain(*slots_, now, inlet.senders);
  }
  // A drain that would need a wake-up of its own soon takes this one instead.
  const Nanos interval = drain_interval(inlet);
  const Nanos due = std::min(served.demand.at, served.drained_at + interval);
  if (!data_ready && now.steady + std::min(interval / 2, imu_period + 500us) < due) {
    return;
  }
  const DataSocket::Drained drained = inlet.data.drain(*slots_, now, inlet.senders);
  served.drained_at = now.steady;
  if (drained.datagrams > 0) {
    served.last_data = now.steady;
  }
  // Deadlines must not pass over datagrams that are still queued.
  served.demand = drained.is_empty ? inlet.senders.advance(now.steady) : Demand{now.steady, true};
}

void Receiver::run() {
  ::pthread_setname_np(::pthread_self(), "receive");
  while (!stopping_) {
    poller_.wait(prepare_wait());
    if (poller_.is_ready(wake_.get())) {
      run_tasks();
      continue;
    }
    const Arrival now = both_clocks();
    for (Served& served : served_) {
      const Inlet& inlet = *served.inlet;
      serve(served, poller_.is_ready(inlet.data.fd()),
            inlet.imu && poller_.is_ready(inlet.imu->fd()), now);
    }
  }
  for (Served& served : served_) {
    retire(served);
  }
}

}  // namespace lidard
