#include "tests/support/test_feed.hpp"

namespace lidard::test {

TestFeed::TestFeed(const Options& options, std::unique_ptr<Device> device)
    : compute_(std::move(device), Compute::Threading::none) {
  const StreamPlan plan{options.recipe, options.sources};
  const auto sink =
      std::make_shared<CallingSink>(plan.frame_bytes(), [this](const FrameView& frame) {
        frames_.push_back(to_cloud(frame));
        closing_times_.push_back(now_);
      });
  const auto stream = Stream::make({plan, compute_, sink, vitals_});
  for (const Source& source : plan.sources) {
    const Wiring wiring{source.model, {stream->input(feeds_.size())}, imu_log_};
    feeds_.emplace_back(wiring, vitals_);
  }
}

void TestFeed::play_together(const std::vector<Traffic>& traffics) {
  struct Queue {
    std::span<const Sent> rest;
    SensorFeed& feed;

    Nanos next() const { return rest.empty() ? never : rest.front().time; }
  };
  std::vector<Queue> queues;
  queues.reserve(traffics.size());
  for (auto feed = feeds_.begin(); const Traffic& traffic : traffics) {
    queues.push_back({traffic, *feed++});
  }
  for (;;) {
    Queue& first = *std::ranges::min_element(queues, {}, &Queue::next);
    if (first.rest.empty()) {
      return;
    }
    const Sent& sent = first.rest.front();
    first.rest = first.rest.subspan(1);
    wait_until(sent.time);
    first.feed.push(sent.bytes, {sent.time, utc_at_start + utc_step + sent.time});
    advance(sent.time);
  }
}

void TestFeed::advance(Nanos time) {
  now_ = time;
  wake_ = {};
  for (SensorFeed& feed : feeds_) {
    wake_.include(feed.advance(time));
  }
}

void TestFeed::wait_until(Nanos time) {
  while (wake_.at <= time) {
    advance(wake_.at);
  }
  now_ = time;
}

const Clouds& TestFeed::finish() {
  for (SensorFeed& feed : feeds_) {
    feed.finish();
  }
  if (const std::string failure = vitals_->device_failure.get(); !failure.empty()) {
    throw std::runtime_error(failure);
  }
  return frames_;
}

}  // namespace lidard::test
