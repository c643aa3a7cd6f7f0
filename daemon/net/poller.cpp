#include "daemon/net/poller.hpp"

#include <sys/timerfd.h>

#include <algorithm>

namespace lidard {

Poller::Poller()
    : epoll_(::epoll_create1(EPOLL_CLOEXEC)),
      timer_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  if (!epoll_ || !timer_) {
    throw_errno("cannot make an epoll set");
  }
  watch(timer_.get(), true);
}

void Poller::watch(int fd, bool on) const {
  epoll_event event{.events = EPOLLIN, .data = {.fd = fd}};
  if (::epoll_ctl(epoll_.get(), on ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd, &event) != 0) {
    throw_errno("cannot change an epoll set");
  }
}

void Poller::wait(Nanos until) {
  // Setting the timer also clears its expiry. One that has expired and is still wanted stays ready.
  if (std::exchange(armed_, until) != until) {
    const itimerspec setting{.it_value = to_timespec(until == never ? 0ns : std::max(until, 1ns))};
    ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
  }
  const int count =
      ::epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()), -1);
  ready_ = std::span(events_).first(std::max(count, 0));
}

bool Poller::is_ready(int fd) const {
  return std::ranges::any_of(ready_, [&](const epoll_event& event) { return event.data.fd == fd; });
}

}  // namespace lidard
