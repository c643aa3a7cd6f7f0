#include "shm_protocol/stream_follower.hpp"

#include <algorithm>

#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

constexpr Nanos search_interval = 20ms;
constexpr Nanos liveness_interval = 200ms;  // A killed writer wakes nobody.
constexpr int max_attempts = 16;

}  // namespace

StreamFollower::StreamFollower(std::string instance, std::string stream,
                               std::optional<uid_t> trusted)
    : instance_(std::move(instance)), stream_(std::move(stream)), trusted_(trusted) {
  check_instance_name(instance_);
  if (!stream_.empty() && stream_ != health_stream) {
    check_stream_name(stream_);
  }
  if (attach() && ring_) {
    place_.next = std::max<std::uint64_t>(ring_->published(), 1) - 1;
  }
}

bool StreamFollower::attach() {
  if (!stream_.empty()) {
    ring_ = RingReader::open(instance_, stream_, trusted_);
  } else {
    for (RingReader& ring : open_all_rings(instance_, trusted_)) {
      if (ring.shape().kind == LIDARD_STREAM_POINTS) {
        stream_ = ring.stream();
        ring_ = std::move(ring);
        break;
      }
    }
  }
  // A closed ring keeps its name for a moment, and must not be read from the start again.
  if (ring_ && !ring_->writer_is_present()) {
    ring_.reset();
  }
  place_.next = 0;
  return ring_.has_value();
}

StreamFollower::Result StreamFollower::wait(Nanos deadline) {
  for (bool check_writer = false;; check_writer = true) {
    if (!ring_) {
      attach();
    }
    const Nanos left = deadline - steady_now();
    if (!ring_) {
      if (left <= 0ns) {
        return Result::no_daemon;
      }
      const timespec pause = to_timespec(std::min(left, search_interval));
      if (::nanosleep(&pause, nullptr) != 0) {
        return Result::interrupted;
      }
      continue;
    }
    const std::uint32_t wake_count = ring_->wake_count();
    if (ring_->published() > place_.next) {
      return Result::frame;
    }
    if ((check_writer || left <= 0ns) && !ring_->writer_is_present()) {
      if (ring_->published() <= place_.next) {  // It may have published just before it left.
        ring_.reset();
      }
    } else if (left <= 0ns) {
      return Result::timeout;
    } else if (!ring_->sleep(wake_count, std::min(left, liveness_interval))) {
      return Result::interrupted;
    }
  }
}

StreamFollower::Result StreamFollower::read(const Request& request,
                                            const std::function<void(const lidard_frame&)>& visit) {
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    if (const Result result = wait(request.deadline); result != Result::frame || !ring_) {
      return result;
    }

    const std::uint64_t kept = request.latest || attempt > 1 ? 1 : ring_->shape().slot_count - 1;
    const std::uint64_t sequence = place_.take(ring_->published(), kept);

    const std::byte* slot = ring_->begin(sequence, outline_);
    if (slot == nullptr) {
      continue;
    }
    const std::uint64_t generation = ring_->shape().generation;
    visit({.header = &outline_.header,
           .sections = outline_.table.data(),
           .data = reinterpret_cast<const unsigned char*>(slot),
           .missed = place_.missed - 1,
           .restarted = last_generation_ != 0 && last_generation_ != generation ? 1U : 0U,
           .storage = nullptr,
           .storage_bytes = 0});
    if (ring_->is_intact(sequence)) {
      place_.missed = 0;
      last_generation_ = generation;
      return Result::frame;
    }
    if (!request.retry) {
      return Result::torn;
    }
  }
  return Result::timeout;
}

}  // namespace lidard
