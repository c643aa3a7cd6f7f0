#include "daemon/capture/recorder.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <bit>
#include <csignal>

namespace lidard {
namespace {

constexpr std::size_t queue_bytes = 23'000'000;  // 2 s of a triple-return Avia.
constexpr Nanos writing_interval = 25ms;  // 64 such sensors fill 4/5 of the queue in that time.

}  // namespace

std::string RecordingTotals::describe() const {
  return fmt::format("the recording is incomplete: it has {} datagrams, and lacks at least {}: {}",
                     written.load(), missing.load(), cause.get());
}

void Recorder::prepare() {
  const std::scoped_lock lock(mutex_);
  if (!has_thread_) {
    std::ignore = std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes is then a failed write.
    payload_.resize(65'536);
    queue_ = std::make_unique<boost::lockfree::spsc_queue<std::uint8_t>>(queue_bytes);
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
    has_thread_ = true;
  }
}

void Recorder::follow(const RecordPlan& plan) {
  if (std::exchange(plan_, plan) == plan) {
    return;
  }
  auto recording = plan.path.empty() ? nullptr : std::make_unique<Recording>(plan);
  const std::scoped_lock lock(mutex_);
  if (has_thread_) {
    changes_.push_back({pushed_, units_, std::move(recording)});
    is_on_ = !plan.path.empty();
  }
}

void Recorder::describe(const StoredUnits& units) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(units_, units) != units && has_thread_) {
    changes_.push_back({pushed_, units});
  }
}

void Recorder::push(const UdpPacket& packet, Nanos utc) {
  if (!is_on_.load(std::memory_order_acquire)) {
    return;
  }
  if (is_replay_ && totals_.missing > 0) {
    throw std::runtime_error(totals_.describe());
  }
  const auto item = std::bit_cast<std::array<std::uint8_t, sizeof(Item)>>(
      Item{utc, packet.from, packet.to, static_cast<std::uint32_t>(packet.payload.size())});
  while (queue_->write_available() < item.size() + packet.payload.size()) {
    if (!is_replay_) {
      ++dropped_;
      return;
    }
    is_full_ = true;
    wake_.notify_all();
    std::this_thread::sleep_for(1ms);
  }
  queue_->push(item.data(), item.size());
  queue_->push(packet.payload.data(), packet.payload.size());
  ++pushed_;
}

void Recorder::look(std::vector<Problem>& problems, Nanos now) {
  if (const std::uint64_t drops = dropped_; std::exchange(reported_drops_, drops) != drops) {
    last_drop_ = now;
  }
  if (now - last_drop_ < 10s) {
    problems.push_back(
        {"recording lags", Severity::warning,
         fmt::format(
             "the disk is too slow, so {} datagrams are not recorded; streams are not affected",
             reported_drops_)});
  }
  const std::scoped_lock lock(mutex_);
  if (!failure_.empty() && !is_replay_) {
    problems.push_back(
        {"recording stopped", Severity::error,
         fmt::format("{}; streams go on, and recording resumes when it can; {} datagrams are not "
                     "recorded so far",
                     failure_, totals_.missing.load())});
  }
}

/// After a failure, datagrams are left out for a while.
void Recorder::note_failure(const std::string& text) {
  retry_at_ = is_replay_ ? never : steady_now() + 2s;
  totals_.cause.set(text);
  const std::scoped_lock lock(mutex_);
  failure_ = text;
}

void Recorder::attempt(const std::function<void()>& step) {
  try {
    if (recording_) {
      step();
    }
  } catch (const std::exception& error) {
    note_failure(error.what());
  }
}

void Recorder::write_until(std::uint64_t count) {
  const std::uint64_t wanted = count - taken_;
  const std::uint64_t before = recording_ ? recording_->datagrams() : 0;
  for (; taken_ < count; ++taken_) {
    std::array<std::uint8_t, sizeof(Item)> bytes{};
    queue_->pop(bytes.data(), bytes.size());
    const auto item = std::bit_cast<Item>(bytes);
    queue_->pop(payload_.data(), item.size);
    if (retry_at_ == 0ns) {
      attempt([&] {
        recording_->write(item.utc, {item.from, item.to, ByteSpan(payload_).first(item.size)});
      });
    }
  }
  attempt([&] { recording_->flush(); });
  if (!recording_) {
    return;
  }
  const std::uint64_t written = recording_->datagrams() - before;
  totals_.written += written;
  totals_.missing += wanted - written;
  if (written > 0 && retry_at_ == 0ns) {
    const std::scoped_lock lock(mutex_);
    failure_.clear();
  }
}

void Recorder::write_pending() {
  std::unique_lock lock(mutex_);
  const std::uint64_t count = pushed_;
  std::deque<Change> changes = std::exchange(changes_, {});
  lock.unlock();

  retry_at_ = steady_now() < retry_at_ ? retry_at_ : 0ns;
  for (Change& change : changes) {
    write_until(change.from_datagram);
    if (change.recording) {
      recording_ = std::move(*change.recording);
      retry_at_ = 0ns;
      lock.lock();
      failure_.clear();
      lock.unlock();
      attempt([&] { recording_->check(); });
    }
    attempt([&] { recording_->describe(change.units); });
  }
  write_until(count);
  if (const std::uint64_t drops = dropped_; drops > counted_drops_) {
    totals_.cause.set("the disk was too slow");
    totals_.missing += drops - std::exchange(counted_drops_, drops);
  }
}

void Recorder::run(const std::stop_token& stop) {
  ::pthread_setname_np(::pthread_self(), "record");
  for (bool is_last = false; !is_last;) {
    std::unique_lock lock(mutex_);
    wake_.wait_for(lock, stop, recording_ || !changes_.empty() ? writing_interval : 100ms,
                   [this] { return is_full_.exchange(false); });
    lock.unlock();
    is_last = stop.stop_requested();
    try {
      write_pending();
    } catch (const std::exception& error) {
      note_failure(error.what());
    }
  }
}

}  // namespace lidard
