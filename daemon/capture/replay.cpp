#include "daemon/capture/replay.hpp"

#include <spdlog/spdlog.h>

namespace lidard {
namespace {

constexpr Nanos drain_interval = 5ms;
constexpr Nanos max_pause = 1h;
constexpr Nanos max_disorder =
    400ms;  // Further back, it is the capturing host's clock that stepped.

}  // namespace

Replay::Replay(ReplayPlan plan, std::unique_ptr<CaptureReader> reader, Senders senders,
               std::function<void(std::exception_ptr)> ended)
    : plan_(std::move(plan)), reader_(std::move(reader)), senders_(std::move(senders)) {
  thread_ = std::jthread([this, ended = std::move(ended)](std::stop_token stop) {
    stop_ = std::move(stop);
    try {
      if (run()) {
        ended(nullptr);
      }
    } catch (const std::exception&) {
      senders_.finish();
      ended(std::current_exception());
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

void Replay::advance(Nanos played) {
  demand_ = senders_.advance(played - disorder_);
  demand_.at = demand_.at == never ? never : demand_.at + disorder_;
}

/// Meets the deadlines on the way. False if asked to stop.
bool Replay::pass_time(Nanos until) {
  while (demand_.at <= until) {
    if (!sleep_until(real_time_of(demand_.at))) {
      return false;
    }
    advance(demand_.at);
  }
  played_ = until;
  // Like the receive thread, it takes datagrams in groups until a frame is about to close.
  const Nanos due = real_time_of(until);
  const Nanos group_end = real_time_of(std::min(demand_.at, until + drain_interval));
  return sleep_until(demand_.each_datagram || due <= steady_now() ? due : group_end);
}

bool Replay::play() {
  std::optional<Nanos> latest;
  const Nanos utc_offset = utc_now() - steady_now();  // No epoch would follow a step of it.
  while (const auto record = reader_->next()) {
    const Nanos pause = record->time - latest.value_or(record->time);
    // A capture of several interfaces may hold each one's packets in blocks.
    const Nanos behind = pause < 0ns && -pause <= max_disorder ? -pause : 0ns;
    disorder_ = std::max(disorder_, behind);
    latest = record->time + behind;
    if (!pass_time(played_ + std::clamp(pause, 0ns, max_pause))) {
      return false;
    }
    const Nanos utc = real_time_of(played_ - behind) + utc_offset;
    senders_.push(record->packet, {played_ - behind, utc, utc - record->time});
    advance(played_);
  }
  senders_.admit_if_empty();
  return true;
}

bool Replay::run() {
  for (bool first = true;; first = false) {
    const bool whole = play();
    senders_.finish();
    demand_ = {};
    if (!whole) {
      return false;
    }
    if (senders_.sensors() == 0) {
      throw reader_->no_data_error(senders_.counters());
    }
    for (const std::string& warning :
         first ? reader_->warnings(senders_.counters()) : std::vector<std::string>()) {
      spdlog::warn("{}", warning);
    }
    if (!plan_.loop) {
      return sleep_until(steady_now() + replay_linger);
    }
    played_ += 1ms;  // So that a file without times cannot spin.
    reader_ = CaptureReader::open(plan_.path);
  }
}

}  // namespace lidard
