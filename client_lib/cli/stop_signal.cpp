#include "client_lib/cli/stop_signal.hpp"

#include <pthread.h>

#include <csignal>
#include <cstdlib>

namespace lidard {
namespace {

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

}  // namespace

StopSignal::StopSignal(int forced_status) {
  // Blocked and waited for, not handled: OpenCL compilers install handlers of their own.
  const sigset_t signals = stop_signals();
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  thread_ = std::thread([this, forced_status] { watch(forced_status); });
}

StopSignal::~StopSignal() {
  {
    const std::lock_guard lock(mutex_);
    leaving_ = true;
    changed_.notify_all();
    ::pthread_kill(thread_.native_handle(), SIGINT);
  }
  thread_.join();
}

void StopSignal::watch(int forced_status) {
  const sigset_t signals = stop_signals();
  int signal = 0;
  ::sigwait(&signals, &signal);
  std::unique_lock lock(mutex_);
  requested_ = true;
  if (action_ && !leaving_) {
    action_();
  }
  if (!changed_.wait_for(lock, 800ms, [this] { return leaving_; })) {
    std::_Exit(forced_status);
  }
}

bool StopSignal::requested() const {
  const std::lock_guard lock(mutex_);
  return requested_;
}

void StopSignal::on_request(std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  action_ = std::move(action);
  if (requested_ && action_) {
    action_();
  }
}

}  // namespace lidard
