#include "daemon/capture/replay.hpp"

#include <spdlog/spdlog.h>

namespace lidard {
namespace {

constexpr Nanos drain_interval = 5ms;

}  // namespace

Replay::Replay(ReplayPlan plan, Capture& capture, Senders senders, Events events)
    : plan_(std::move(plan)),
      capture_(capture),
      senders_(std::move(senders)),
      events_(std::move(events)) {
  thread_ = std::jthread([this](std::stop_token stop) {
    stop_ = std::move(stop);
    try {
      if (run()) {
        events_.ended(nullptr);
      }
    } catch (const std::exception&) {
      LastFailure after_the_first;
      after_the_first.guard([this] { senders_.finish(); });
      events_.ended(std::current_exception());
    }
  });
}

bool Replay::sleep_until(Nanos when) {
  if (when > steady_now()) {
    std::unique_lock lock(mutex_);
    sleep_.wait_until(lock, stop_, std::chrono::steady_clock::time_point(when),
                      [] { return false; });
  }
  return !stop_.stop_requested();
}

Nanos Replay::real_time_of(Nanos played) const {
  return started_ + from_seconds(to_seconds(played) / plan_.speed);
}

/// Waits for the record, and meets the deadlines on the way. False if asked to stop.
bool Replay::pass_time(const Capture::Record& record) {
  while (wake_.at <= record.settled) {
    if (!sleep_until(real_time_of(wake_.at))) {
      return false;
    }
    wake_ = senders_.advance(wake_.at);
  }
  // Like the receive thread, it takes datagrams in groups until a frame is about to close.
  const Nanos arrival = record.arrival.steady;
  const Nanos due = real_time_of(arrival);
  const Nanos group_end = real_time_of(std::clamp(wake_.at, arrival, arrival + drain_interval));
  return sleep_until(wake_.each_datagram || due <= steady_now() ? due : group_end);
}

bool Replay::play() {
  const Nanos utc_offset = utc_now() - steady_now();  // No epoch would follow a step of it.
  while (std::optional<Capture::Record> record = capture_.next()) {
    if (!pass_time(*record)) {
      return false;
    }
    if (!record->changed.empty()) {
      events_.listed(capture_.units());
    }
    Arrival& arrival = record->arrival;
    const Nanos captured = std::exchange(arrival.utc, real_time_of(arrival.steady) + utc_offset);
    arrival.replayed_after = arrival.utc - captured;
    Capture::push(*record, senders_);
    wake_ = senders_.advance(record->settled);
  }
  return true;
}

void Replay::log_new_warnings() {
  for (const std::string& warning : capture_.warnings(senders_)) {
    if (logged_.insert(warning).second) {
      spdlog::warn("{}", warning);
    }
  }
}

bool Replay::run() {
  log_new_warnings();
  for (bool is_first = true;; is_first = false) {
    const bool is_whole = play();
    capture_.finish(senders_);
    wake_ = {};
    if (is_whole && !senders_.has_had_sensors()) {
      throw capture_.no_data_error(senders_);
    }
    if (is_first) {
      log_new_warnings();
    }
    if (!is_whole) {
      return false;
    }
    if (!plan_.loop || !capture_.error().empty()) {
      break;
    }
    capture_.rewind();
  }
  if (!sleep_until(steady_now() + replay_linger)) {
    return false;
  }
  if (const std::string error = capture_.error(); !error.empty()) {
    throw std::runtime_error(error);
  }
  return true;
}

}  // namespace lidard
