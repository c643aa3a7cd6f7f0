#include "daemon/assembly/sensor_feed.hpp"

#include "daemon/livox/gen1_status.hpp"

namespace lidard {
namespace {

constexpr Nanos min_host_step = 5ms;  // Slewing never moves UTC against the steady clock.

}  // namespace

SensorFeed::SensorFeed(AssemblyRules rules, const gen1::Model* model,
                       std::shared_ptr<FeedOutput> output, std::shared_ptr<Vitals> vitals)
    : model_(model),
      output_(std::move(output)),
      vitals_(std::move(vitals)),
      timeline_(
          *vitals_, [this](std::span<const Datagram> first) { return begin_sensor_epoch(first); },
          [this](const Datagram& datagram) { accept(datagram); }),
      assembler_(rules, output_->pool(), *vitals_,
                 [this](BatchPool::Handle batch) { close(std::move(batch)); }) {}

void SensorFeed::push(ByteSpan bytes, Arrival arrival) {
  auto parsed = gen1::parse_data(bytes, arrival);
  if (const auto* reject = std::get_if<gen1::Reject>(&parsed)) {
    vitals_->add(*reject);
    return;
  }
  auto& datagram = std::get<Datagram>(parsed);
  if (datagram.time_source == LIDARD_TIME_PPS) {
    datagram.stamp = pps_.unwrap(datagram.stamp % 1s, arrival.steady);
  }
  if (datagram.is_imu) {
    push_imu(datagram);
    return;
  }
  vitals_->last_arrival.store(arrival.steady, std::memory_order_relaxed);
  if (datagram.status != vitals_->status.load(std::memory_order_relaxed)) {
    vitals_->status = datagram.status;
    vitals_->conditions_seen |= gen1::conditions_in(datagram.status);
  }
  timeline_.push(datagram);
}

void SensorFeed::begin_epoch() {
  assembler_.end_epoch();
  lock_ = {};
  epoch_ = vitals_->epochs++;
  epoch_is_new_ = true;
}

Timing SensorFeed::begin_sensor_epoch(std::span<const Datagram> first) {
  const Datagram& next = first.front();
  if (running_) {
    vitals_->last_sensor_step =
        (next.stamp - newest_.stamp) - (next.arrival.steady - newest_.arrival.steady);
    vitals_->add(Count::sensor_clock_steps);
  }
  begin_epoch();
  clock_.reset();
  running_ = true;
  newest_.arrival = next.arrival;
  last_imu_stamp_.reset();
  const Timing timing = gen1::infer_timing(first, model_);
  vitals_->contradicts_model = first.size() > 2 && timing != gen1::infer_timing(first, nullptr);
  return timing;
}

void SensorFeed::accept(const Datagram& datagram) {
  const Nanos host_step = datagram.arrival.utc_offset() - newest_.arrival.utc_offset();
  if (std::chrono::abs(host_step) >= min_host_step) {
    vitals_->last_host_step = host_step;
    vitals_->add(Count::host_clock_steps);
    begin_epoch();
  }
  newest_ = datagram;
  newest_.samples = {};
  clock_.observe(datagram.stamp + duration_of(datagram.slot), datagram.arrival.steady);
  assembler_.push(datagram);
}

/// `previous` keeps a series from running backwards when the estimate improves.
Nanos SensorFeed::to_utc(Nanos stamp, Nanos& previous) const {
  const Arrival& arrival = newest_.arrival;
  const Nanos steady = lock_.state() == LIDARD_SYNC_LOCKED
                           ? stamp + lock_.offset() - arrival.utc_offset()
                           : clock_.to_host(stamp);
  previous = std::max(steady, previous + 1us);
  return previous + (arrival.utc - arrival.steady);
}

void SensorFeed::close(BatchPool::Handle batch) {
  lidard_frame_header& header = batch->header;
  const Nanos start(header.start_sensor_ns);
  const auto source = static_cast<lidard_time_source>(header.time_source);
  const Nanos measured = clock_.to_host(start) + newest_.arrival.utc_offset() - start;
  lock_.observe(source, measured);
  header.start_host_ns = to_utc(start, last_frame_steady_).count();
  header.time_sync = lock_.state();
  header.epoch = epoch_;
  if (std::exchange(epoch_is_new_, false)) {
    header.flags |= LIDARD_FRAME_NEW_EPOCH;
  }
  output_->frame(std::move(batch));
  vitals_->clock.set({source, lock_.state(), -measured, -clock_.drift() * 1e6, epoch_});
}

void SensorFeed::push_imu(const Datagram& datagram) {
  if (last_imu_stamp_ && datagram.stamp <= *last_imu_stamp_ &&
      *last_imu_stamp_ - datagram.stamp < 50ms) {
    vitals_->add(datagram.stamp == *last_imu_stamp_ ? Count::duplicate : Count::late);
    return;
  }
  last_imu_stamp_ = datagram.stamp;

  // Around a clock step, IMU samples can be on a clock that the points have not shown yet.
  const Nanos age = datagram.arrival.steady - clock_.to_host(datagram.stamp);
  const bool on_known_clock =
      running_ && datagram.time_source == newest_.time_source && age > -10ms && age < 500ms;
  const Nanos utc =
      on_known_clock ? to_utc(datagram.stamp, last_imu_steady_) : datagram.arrival.utc;
  const std::uint32_t epoch = on_known_clock ? epoch_ : vitals_->epochs.load();
  const bool first_of_epoch = std::exchange(last_imu_epoch_, epoch) != epoch;
  vitals_->add(Count::imu_samples);
  output_->imu({.start_sensor_ns = datagram.stamp.count(),
                .start_host_ns = utc.count(),
                .received_host_ns = datagram.arrival.utc.count(),
                .datagrams = 1,
                .epoch = epoch,
                .flags = first_of_epoch ? std::uint32_t{LIDARD_FRAME_NEW_EPOCH} : 0,
                .time_source = datagram.time_source,
                .sensor_status = datagram.status,
                .time_sync = on_known_clock ? lock_.state() : LIDARD_SYNC_NONE},
               load<gen1::ImuSample>(datagram.samples, 0));
}

Demand SensorFeed::advance(Nanos now) {
  assembler_.advance(now);
  Batch* open = assembler_.oldest();
  if (open == nullptr) {
    return {};
  }
  const Assembler::Outlook outlook = assembler_.outlook();
  const Nanos attention =
      outlook.last_datagram_due == never ? never : outlook.last_datagram_due - output_->notice();
  const bool about_to_close = now >= attention;
  output_->progress(*open, about_to_close);
  return {.at = about_to_close ? outlook.deadline : std::min(attention, outlook.deadline),
          .each_datagram = about_to_close};
}

void SensorFeed::finish() {
  timeline_.finish();
  assembler_.end_epoch();
  running_ = false;
  last_imu_stamp_.reset();
}

void SensorFeed::retire(std::shared_ptr<SensorFeed> successor) {
  successor_ = std::move(successor);
  retired_.store(true, std::memory_order_release);
}

void SensorFeed::hand_over(std::shared_ptr<SensorFeed>& feed) {
  while (feed && feed->retired_.load(std::memory_order_acquire)) {
    feed->finish();
    if (feed->successor_) {
      feed->successor_->model_ = feed->successor_->model_ ? feed->successor_->model_ : feed->model_;
    }
    feed = std::shared_ptr(feed->successor_);
  }
}

}  // namespace lidard
