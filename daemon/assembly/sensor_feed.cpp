#include "daemon/assembly/sensor_feed.hpp"

namespace lidard {

SensorFeed::SensorFeed(AssemblyRules rules, const gen1::Model* model,
                       std::shared_ptr<FeedOutput> output, std::shared_ptr<Counters> counters)
    : model_(model),
      output_(std::move(output)),
      counters_(std::move(counters)),
      timeline_(
          *counters_, [this](std::span<const Datagram> first) { return begin_epoch(first); },
          [this](const Datagram& datagram) { accept(datagram); }),
      assembler_(rules, output_->pool(), *counters_,
                 [this](BatchPool::Handle batch) { close(std::move(batch)); }) {}

void SensorFeed::push(ByteSpan bytes, Arrival arrival) {
  auto parsed = gen1::parse_data(bytes, arrival);
  if (const auto* reject = std::get_if<gen1::Reject>(&parsed)) {
    counters_->add(*reject);
    return;
  }
  auto& datagram = std::get<Datagram>(parsed);
  if (datagram.time_source == LIDARD_TIME_PPS) {
    datagram.stamp = pps_.unwrap(datagram.stamp % 1s, arrival.steady);
  }
  if (datagram.is_imu) {
    push_imu(datagram);
  } else {
    last_arrival_.store(arrival.steady, std::memory_order_relaxed);
    timeline_.push(datagram);
  }
}

Timing SensorFeed::begin_epoch(std::span<const Datagram> first) {
  assembler_.end_epoch();
  clock_.reset();
  ++epochs_;
  epoch_is_new_ = true;
  return gen1::infer_timing(first, model_);
}

void SensorFeed::accept(const Datagram& datagram) {
  newest_ = datagram;
  newest_.samples = {};
  clock_.observe(datagram.stamp + duration_of(datagram.slot), datagram.arrival.steady);
  assembler_.push(datagram);
}

/// `previous` keeps a series from running backwards when the estimate improves.
Nanos SensorFeed::to_utc(Nanos stamp, Nanos& previous) const {
  previous = std::max(clock_.to_host(stamp), previous + 1us);
  return previous + (newest_.arrival.utc - newest_.arrival.steady);
}

void SensorFeed::close(BatchPool::Handle batch) {
  lidard_frame_header& header = batch->header;
  header.start_host_ns = to_utc(Nanos(header.start_sensor_ns), last_frame_steady_).count();
  header.epoch = epochs_ - 1;
  if (std::exchange(epoch_is_new_, false)) {
    header.flags |= LIDARD_FRAME_NEW_EPOCH;
  }
  output_->frame(std::move(batch));
}

void SensorFeed::push_imu(const Datagram& datagram) {
  if (last_imu_stamp_ && datagram.stamp <= *last_imu_stamp_ &&
      *last_imu_stamp_ - datagram.stamp < 50ms) {
    counters_->add(datagram.stamp == *last_imu_stamp_ ? Count::duplicate : Count::late);
    return;
  }
  last_imu_stamp_ = datagram.stamp;

  // Around a clock step, IMU samples can be on a clock that the points have not shown yet.
  const bool on_known_clock =
      epochs_ > 0 && datagram.time_source == newest_.time_source &&
      std::chrono::abs(clock_.to_host(datagram.stamp) - datagram.arrival.steady) < 500ms;
  const Nanos utc =
      on_known_clock ? to_utc(datagram.stamp, last_imu_steady_) : datagram.arrival.utc;
  const bool first_of_epoch = on_known_clock && std::exchange(last_imu_epoch_, epochs_) != epochs_;
  counters_->add(Count::imu_samples);
  output_->imu({.start_sensor_ns = datagram.stamp.count(),
                .start_host_ns = utc.count(),
                .received_host_ns = datagram.arrival.utc.count(),
                .datagrams = 1,
                .epoch = on_known_clock ? epochs_ - 1 : epochs_,
                .flags = first_of_epoch ? std::uint32_t{LIDARD_FRAME_NEW_EPOCH} : 0,
                .time_source = datagram.time_source,
                .sensor_status = datagram.status},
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
  last_imu_stamp_.reset();
}

}  // namespace lidard
