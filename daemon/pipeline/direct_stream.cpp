#include "daemon/pipeline/direct_stream.hpp"

namespace lidard {

DirectStream::DirectStream(const Parts& parts)
    : Stream(parts, parts.compute.shared_lane()),
      pipeline_(plan().recipe, plan().sources.front()),
      device_space_(*lane_, device_failure_,
                    [](Device& device) { return std::make_unique<Workspace>(device); }) {}

std::future<void> DirectStream::prepare_device() {
  has_been_on_a_device_ = has_been_on_a_device_ || !parts_.compute.is_host();
  if (!has_been_on_a_device_) {  // The lane's thread then never starts.
    return std::async(std::launch::deferred, [] {});
  }
  return post_preparation([this](const auto& share) { device_space_.prepare(share); });
}

/// Time to collate what has come, also for sensors that close together.
Nanos DirectStream::notice() const { return plan().recipe.period >= 50ms ? 4ms : Stream::notice(); }

void DirectStream::progress(Batch& batch, bool about_to_close) {
  if (parts_.compute.is_host() && is_idle()) {
    guard([&] {
      pipeline_.extend(host_space_, batch.front(batch.settled), parts_.sink->begin());
      if (batch.settled == batch.entries().size()) {
        batch.forget_samples();
      }
    });
  } else if (about_to_close) {
    work_ahead([this, settled = batch.front(batch.settled)] {
      if (!pipeline_.has_begun()) {  // The host may have, if the device has just been replaced.
        device_space_.run(
            [&](Workspace& space) { pipeline_.extend(space, settled, parts_.sink->begin()); });
      }
    });
  }
}

bool DirectStream::can_finish_here() const {
  return parts_.compute.is_host() || pipeline_.has_begun();
}

MadeFrame& DirectStream::make_frame(const Slice& slice, std::span<const GyroSamples> /*gyros*/) {
  const auto finish_in = [&](Workspace& space) -> MadeFrame& {
    return pipeline_.finish(space, slice, parts_.sink->begin());
  };
  try {
    // On the lane the stream is never idle, and only there may it use the device.
    return is_idle() || can_finish_here() ? finish_in(host_space_) : device_space_.run(finish_in);
  } catch (...) {
    pipeline_.abandon();
    throw;
  }
}

}  // namespace lidard
