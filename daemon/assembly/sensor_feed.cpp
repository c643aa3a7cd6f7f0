#include "daemon/assembly/sensor_feed.hpp"

#include "daemon/livox/data.hpp"
#include "daemon/livox/gen1_status.hpp"

namespace lidard {
namespace {

// The receive thread takes up to this long to see by itself that a socket has gone idle.
constexpr Nanos alert_after_silence = 100ms;
// For this long before a frame's last datagram is due, each one is taken as it comes.
constexpr Nanos closing_time = 300us;

}  // namespace

SensorFeed::Tap::Tap(SensorFeed& feed, std::shared_ptr<FeedOutput> to)
    : output(std::move(to)),
      assembler(output->rules(), output->pool(), output->counters(),
                [&feed, this](BatchPool::Handle batch) { feed.close(*this, std::move(batch)); }),
      on_host_time(output->is_on_host_time()) {}

SensorFeed::SensorFeed(const Wiring& wiring, std::shared_ptr<Vitals> vitals)
    : wired_model_(wiring.model),
      model_(wiring.model),
      vitals_(std::move(vitals)),
      timeline_(
          *vitals_, [this](std::span<const Datagram> first) { return begin_sensor_epoch(first); },
          [this](const Datagram& datagram) { accept(datagram); }) {
  wiring_.set(wiring);
}

bool SensorFeed::rewire(const Wiring& wiring) {
  if (wiring == wiring_.get()) {
    return false;
  }
  wiring_.set(wiring);
  wiring_is_new_ = true;
  return true;
}

void SensorFeed::adopt_wiring() {
  if (!wiring_is_new_.load(std::memory_order_relaxed) || !wiring_is_new_.exchange(false)) {
    return;
  }
  const Wiring wiring = wiring_.get();
  if (std::exchange(wired_model_, wiring.model) != wiring.model && wiring.model) {
    end_clock();
    model_ = wiring.model;
  }
  taps_.remove_if([&](Tap& tap) {
    const bool goes = !std::ranges::contains(wiring.outputs, tap.output);
    if (goes) {
      tap.assembler.end_epoch();
      tap.output->await(no_frame);
    }
    return goes;
  });
  for (const std::shared_ptr<FeedOutput>& output : wiring.outputs) {
    if (!std::ranges::contains(taps_, output, &Tap::output)) {
      taps_.emplace_back(*this, output);
    }
  }
  imu_ = wiring.imu;
}

void SensorFeed::push(ByteSpan bytes, Arrival arrival) {
  adopt_wiring();
  auto parsed = parse_datagram(bytes, arrival);
  if (!parsed) {
    vitals_->add(parsed.error());
    return;
  }
  Datagram& datagram = *parsed;
  if (datagram.time_source == LIDARD_TIME_PPS) {
    datagram.stamp = pps_.unwrap(datagram.stamp % 1s, arrival.steady);
  }
  if (datagram.is_imu) {
    push_imu(datagram);
    return;
  }
  if (datagram.has_frame_stamp) {
    spreader_.spread(datagram);
  }
  vitals_->last_arrival.store(arrival.steady, std::memory_order_relaxed);
  if (datagram.status != vitals_->status.load(std::memory_order_relaxed)) {
    vitals_->status = datagram.status;
    vitals_->conditions_seen |= gen1::conditions_in(datagram.status);
  }
  timeline_.push(datagram);
}

void SensorFeed::begin_epoch(const Datagram& first) {
  for (Tap& tap : taps_) {
    tap.assembler.end_epoch();
    tap.epoch_is_new = true;
  }
  lock_ = {};
  epoch_ = imu_epochs_.begin(first);
  ++run_;
}

Timing SensorFeed::begin_sensor_epoch(std::span<const Datagram> first) {
  const Datagram& next = first.front();
  if (running_) {
    vitals_->last_sensor_step =
        (next.stamp - newest_.stamp) - (next.arrival.steady - newest_.arrival.steady);
    vitals_->add(Count::sensor_clock_steps);
  }
  begin_epoch(next);
  clock_.reset();
  running_ = true;
  newest_.arrival = next.arrival;
  const Timing timing = infer_timing(first, model_);
  vitals_->contradicts_model = (first.size() > 2 && timing != infer_timing(first, nullptr)) ||
                               (model_ && model_->generation != next.generation);
  return timing;
}

/// Stamps that leap ahead of the arrivals by less than makes an epoch. It may also be a loss among
/// datagrams that were sent too fast, so it counts as one; but times do not compare across it.
bool SensorFeed::is_small_step(const Datagram& datagram) const {
  return datagram.stamp - newest_.stamp > max_slip && clock_.has_line() &&
         clock_.to_host(datagram.stamp + duration_of(datagram.slot)) - datagram.arrival.steady >
             max_slip;
}

void SensorFeed::accept(const Datagram& datagram) {
  const Nanos host_step = datagram.arrival.utc_offset() - newest_.arrival.utc_offset();
  if (std::chrono::abs(host_step) >= min_host_step) {
    vitals_->last_host_step = host_step;
    vitals_->add(Count::host_clock_steps);
    begin_epoch(datagram);
  }
  if (is_small_step(datagram)) {
    for (Tap& tap : taps_) {
      if (tap.on_host_time) {
        tap.assembler.end_epoch();
      }
    }
    ++run_;
  }
  newest_ = datagram;
  newest_.samples = {};
  clock_.observe(datagram.stamp + duration_of(datagram.slot), datagram.arrival.steady);
  for (Tap& tap : taps_) {
    tap.assembler.push(datagram, tap.on_host_time ? host_clock_at(datagram.stamp).shift : 0ns);
  }
}

/// In a replay, this is the clock of the host that made the capture.
ClockMap SensorFeed::host_clock_at(Nanos stamp) const {
  return lock_.state() == LIDARD_SYNC_LOCKED
             ? ClockMap{stamp, lock_.offset()}
             : ClockMap{stamp, clock_.to_host(stamp) + newest_.arrival.utc_offset() - stamp,
                        clock_.drift()};
}

Nanos SensorFeed::to_utc(Nanos stamp) const {
  return stamp + host_clock_at(stamp).shift + newest_.arrival.replayed_after;
}

void SensorFeed::close(Tap& tap, BatchPool::Handle batch) {
  lidard_frame_header& header = batch->header;
  const Nanos start(header.start_sensor_ns);
  const auto source = static_cast<lidard_time_source>(header.time_source);
  const Nanos measured = clock_.to_host(start) + newest_.arrival.utc_offset() - start;
  lock_.observe(source, measured);
  header.start_host_ns = to_utc(start).count();
  header.time_sync = lock_.state();
  header.epoch = epoch_;
  if (std::exchange(tap.epoch_is_new, false)) {
    header.flags |= LIDARD_FRAME_NEW_EPOCH;
  }
  batch->placement.clock = tap.on_host_time ? host_clock_at(start) : ClockMap{};
  batch->placement.arrival = newest_.arrival;
  batch->placement.model = model_;
  batch->placement.run = run_;
  tap.output->frame(std::move(batch));
  vitals_->clock.set({source, lock_.state(), -measured, -clock_.drift() * 1e6, epoch_});
}

void SensorFeed::push_imu(const Datagram& datagram) {
  // Around a clock step, IMU samples can be on a clock that the points have not shown yet.
  const Nanos age = datagram.arrival.steady - clock_.to_host(datagram.stamp);
  const bool on_known_clock =
      running_ && datagram.time_source == newest_.time_source && age > -10ms && age < 500ms;
  const std::optional<std::uint32_t> epoch = imu_epochs_.place(datagram, on_known_clock);
  if (!epoch) {
    return;
  }
  const Nanos utc = on_known_clock ? to_utc(datagram.stamp) : datagram.arrival.utc;
  const bool first_of_epoch = std::exchange(last_imu_epoch_, epoch) != epoch;
  vitals_->add(Count::imu_samples);
  lidard_frame_header header{.start_sensor_ns = datagram.stamp.count(),
                             .start_host_ns = utc.count(),
                             .received_host_ns = datagram.arrival.utc.count(),
                             .datagrams = 1,
                             .epoch = *epoch,
                             .flags = first_of_epoch ? std::uint32_t{LIDARD_FRAME_NEW_EPOCH} : 0,
                             .time_source = datagram.time_source,
                             .sensor_status = datagram.status,
                             .time_sync = on_known_clock ? lock_.state() : LIDARD_SYNC_NONE};
  imu_times_.hold(header);
  const ImuReading reading{header, load<ImuSample>(datagram.samples, 0), model_,
                           on_known_clock ? run_ : run_ + 1};
  if (imu_) {
    imu_->imu(reading);
  }
  for (const Tap& tap : taps_) {
    tap.output->imu(reading);
  }
}

Demand SensorFeed::advance(Tap& tap, Nanos now) const {
  tap.assembler.advance(now);
  tap.output->await(tap.assembler.awaited());
  const Assembler::Outlook outlook = tap.assembler.outlook();
  if (outlook.deadline == never) {
    const Nanos alert_until = newest_.arrival.steady + alert_after_silence;
    return running_ && now < alert_until ? Demand{alert_until, true} : Demand{};
  }
  const auto before_last = [due = outlook.last_datagram_due](Nanos lead) {
    return due == never ? never : due - lead;
  };
  const Nanos notice = before_last(std::max(tap.output->notice(), closing_time));
  const Nanos closing = before_last(closing_time);
  if (Batch* open = tap.assembler.next_to_close()) {
    tap.output->progress(*open, now >= notice);
  }
  if (now >= closing) {
    return {outlook.deadline, true};
  }
  return {std::min(now < notice ? notice : closing, outlook.deadline)};
}

Demand SensorFeed::advance(Nanos now) {
  if (!taps_.empty() || imu_) {
    adopt_wiring();
  }
  Demand demand;
  for (Tap& tap : taps_) {
    demand.include(advance(tap, now));
  }
  return demand;
}

void SensorFeed::decide_suspects() {
  timeline_.finish();
  for (const Tap& tap : taps_) {
    tap.output->await(tap.assembler.awaited());
  }
}

void SensorFeed::end_clock() {
  timeline_.finish();
  for (Tap& tap : taps_) {
    tap.assembler.end_epoch();
    tap.output->await(no_frame);
  }
  running_ = false;
  imu_epochs_.end_clock();
}

void SensorFeed::finish() {
  end_clock();
  // Perhaps no thread will serve this feed again, and it must not keep replaced streams alive.
  taps_.clear();
  imu_.reset();
  wiring_is_new_ = true;
}

}  // namespace lidard
