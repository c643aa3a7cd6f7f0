#include "client_lib/cli/stop_signal.hpp"

#include <pthread.h>

#include <csignal>
#include <cstdlib>

namespace lidard {
namespace {

sigset_t stop_signals(StopSignal::Hangup hangup) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  // Under nohup it is ignored, and blocking it would make it count again.
  struct sigaction hangup_action{};
  ::sigaction(SIGHUP, nullptr, &hangup_action);
  if (hangup == StopSignal::Hangup::reloads || hangup_action.sa_handler != SIG_IGN) {
    sigaddset(&signals, SIGHUP);
  }
  return signals;
}

}  // namespace

StopSignal::StopSignal(int forced_status, Hangup hangup) {
  // Blocked and waited for, not handled: OpenCL compilers install handlers of their own.
  const sigset_t signals = stop_signals(hangup);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  thread_ = std::thread([=, this] { watch(forced_status, hangup); });
}

StopSignal::~StopSignal() {
  {
    const std::scoped_lock lock(mutex_);
    leaving_ = true;
    changed_.notify_all();
    ::pthread_kill(thread_.native_handle(), SIGINT);
  }
  thread_.join();
}

void StopSignal::watch(int forced_status, Hangup hangup) {
  const sigset_t signals = stop_signals(hangup);
  int signal = 0;
  while (::sigwait(&signals, &signal) == 0 && signal == SIGHUP && hangup == Hangup::reloads) {
    const std::scoped_lock lock(mutex_);
    reload_wanted_ = true;
    if (reload_) {
      reload_();
    }
  }
  std::unique_lock lock(mutex_);
  requested_ = true;
  if (action_ && !leaving_) {
    action_();
  }
  if (!changed_.wait_for(lock, 800ms, [this] { return leaving_; })) {
    if (last_action_) {
      last_action_();
    }
    std::_Exit(forced_status);
  }
}

void StopSignal::on_reload(std::function<void()> action) {
  const std::scoped_lock lock(mutex_);
  reload_ = std::move(action);
  if (reload_wanted_) {
    reload_();
  }
}

void StopSignal::on_forced_exit(std::function<void()> action) {
  const std::scoped_lock lock(mutex_);
  last_action_ = std::move(action);
}

bool StopSignal::requested() const {
  const std::scoped_lock lock(mutex_);
  return requested_;
}

void StopSignal::on_request(std::function<void()> action) {
  const std::scoped_lock lock(mutex_);
  action_ = std::move(action);
  if (requested_ && action_) {
    action_();
  }
}

}  // namespace lidard
