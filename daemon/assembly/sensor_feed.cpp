#include "daemon/assembly/sensor_feed.hpp"

namespace lidard {
namespace {

// The receive thread takes up to this long to see by itself that a socket has gone idle.
constexpr Nanos alert_after_silence = 100ms;
// For this long before a frame's last datagram is due, each one is taken as it comes.
constexpr Nanos closing_time = 300us;

}  // namespace

SensorFeed::Branch::Branch(SensorFeed& feed, std::shared_ptr<FeedOutput> to)
    : output(std::move(to)),
      assembler(output->rules(), output->pool(), output->counters(),
                [&feed, this](BatchPool::Handle batch) { feed.close(*this, std::move(batch)); }),
      on_host_time(output->is_on_host_time()) {}

SensorFeed::SensorFeed(const Wiring& wiring, std::shared_ptr<Vitals> vitals)
    : model_(wiring.model),
      vitals_(std::move(vitals)),
      timeline_(*vitals_, {[this](std::span<const Datagram> first) { begin_sensor_epoch(first); },
                           [this](Datagram& datagram) { decoder_->complete(datagram); },
                           [this](const Datagram& datagram) { accept(datagram); }}) {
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
  if (wiring.model && wiring.model != model_) {
    end_clock();
  }
  model_ = wiring.model;
  timeline_.expect(limits());
  branches_.remove_if([&](Branch& branch) {
    const bool goes = !std::ranges::contains(wiring.outputs, branch.output);
    if (goes) {
      branch.assembler.end_epoch();
      branch.output->await(no_frame, Nanos::min());
    }
    return goes;
  });
  for (const std::shared_ptr<FeedOutput>& output : wiring.outputs) {
    if (!std::ranges::contains(branches_, output, &Branch::output)) {
      branches_.emplace_back(*this, output);
    }
  }
  imu_ = wiring.imu;
}

Parsed SensorFeed::parse(ByteSpan bytes, Arrival arrival) {
  if (!decoder_) {
    const Parsed first = parse_datagram(bytes, arrival);
    if (!first) {
      return first;
    }
    const Driver& driver = first->decoding->driver;
    decoder_ = driver.make_decoder();
    vitals_->driver = &driver;
  }
  return decoder_->parse(bytes, arrival);
}

void SensorFeed::push(ByteSpan bytes, Arrival arrival) {
  adopt_wiring();
  Parsed parsed = parse(bytes, arrival);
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
  vitals_->last_arrival.store(arrival.steady, std::memory_order_relaxed);
  if (datagram.status != vitals_->status.load(std::memory_order_relaxed)) {
    vitals_->status = datagram.status;
    vitals_->conditions_seen |=
        conditions_in(datagram.status, datagram.decoding->driver.conditions());
  }
  timeline_.push(datagram);
}

void SensorFeed::begin_epoch(const Datagram& first) {
  for (Branch& branch : branches_) {
    branch.assembler.end_epoch();
    branch.epoch_is_new = true;
  }
  lock_ = {};
  const ImuEpochs::Epoch epoch = imu_epochs_.begin(first);
  epoch_ = epoch.number;
  imu_clock_.begin_epoch(epoch.reached);
  ++run_;
}

void SensorFeed::begin_sensor_epoch(std::span<const Datagram> first) {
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
  vitals_->contradicts_model = !decoder_->begin_epoch(first, model_);
  guessed_model_ = decoder_->guess_model();
}

/// Stamps that leap ahead of the arrivals by less than makes an epoch. It may also be a loss among
/// datagrams that were sent too fast, so it counts as one; but times do not compare across it.
bool SensorFeed::is_small_step(const Datagram& datagram) const {
  return datagram.stamp - newest_.stamp > max_slip && clock_.has_line() &&
         clock_.to_host(datagram.stamp + datagram.duration) - datagram.arrival.steady > max_slip;
}

void SensorFeed::follow_host_step(const Datagram& datagram) {
  const Nanos host_step = datagram.arrival.utc_offset() - newest_.arrival.utc_offset();
  if (std::chrono::abs(host_step) >= min_host_step) {
    vitals_->last_host_step = host_step;
    vitals_->add(Count::host_clock_steps);
    begin_epoch(datagram);
    newest_.arrival.utc += host_step;
  }
}

void SensorFeed::accept(const Datagram& datagram) {
  follow_host_step(datagram);
  if (is_small_step(datagram)) {
    for (Branch& branch : branches_) {
      if (branch.on_host_time) {
        branch.assembler.end_epoch();
      }
    }
    ++run_;
  }
  newest_ = {datagram.stamp, datagram.arrival, datagram.time_source};
  clock_.observe(datagram.stamp + datagram.duration, datagram.arrival.steady);
  for (Branch& branch : branches_) {
    branch.assembler.push(datagram,
                          branch.on_host_time ? host_clock_at(datagram.stamp).shift : 0ns);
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

void SensorFeed::close(Branch& branch, BatchPool::Handle batch) {
  FrameInfo& info = batch->info;
  const Nanos start = info.start;
  const lidard_time_source source = info.time_source;
  const Nanos measured = clock_.to_host(start) + newest_.arrival.utc_offset() - start;
  lock_.observe(source, measured);
  info.start_host = to_utc(start);
  info.time_sync = lock_.state();
  info.epoch = epoch_;
  info.is_new_epoch = std::exchange(branch.epoch_is_new, false);
  batch->placement.clock = branch.on_host_time ? host_clock_at(start) : ClockMap{};
  batch->placement.arrival = newest_.arrival;
  batch->placement.model = model_;
  batch->placement.likely_model = model_ ? model_ : guessed_model_;
  batch->placement.run = run_;
  branch.output->frame(std::move(batch));
  vitals_->clock.set({source, lock_.state(), -measured, -clock_.drift() * 1e6, epoch_});
}

/// Nothing for a sample that is dropped.
std::optional<FrameInfo> SensorFeed::time_imu(const Datagram& sample) {
  if (!running_) {
    return imu_epochs_.place(sample).transform([&](std::uint32_t epoch) {
      return FrameInfo{.start = sample.stamp,
                       .start_host = sample.arrival.utc,
                       .epoch = epoch,
                       .time_source = sample.time_source};
    });
  }
  if (sample.arrival.steady - newest_.arrival.steady > alert_after_silence) {
    follow_host_step(sample);  // While points come, they do that.
  }
  const Nanos points_delay = newest_.arrival.steady - clock_.to_host(newest_.stamp);
  return imu_clock_.place(sample, clock_, points_delay).transform([&](Nanos stamp) {
    return FrameInfo{.start = stamp,
                     .start_host = to_utc(stamp),
                     .epoch = epoch_,
                     .time_source = newest_.time_source,
                     .time_sync = lock_.state()};
  });
}

void SensorFeed::push_imu(const Datagram& datagram) {
  const std::optional<FrameInfo> timed = time_imu(datagram);
  if (!timed) {
    return;
  }
  vitals_->add(Count::imu_samples);
  ImuReading reading{*timed, decoder_->imu_sample(datagram), model_, running_ ? run_ : run_ + 1};
  FrameInfo& info = reading.info;
  info.is_new_epoch = std::exchange(last_imu_epoch_, info.epoch) != info.epoch;
  info.start_host = imu_times_.next(info.start_host, info.is_new_epoch);
  info.received = datagram.arrival.utc;
  info.datagrams = 1;
  info.sensor_status = datagram.status;
  rest_.add(reading.sample, datagram.arrival.steady, *vitals_);
  if (imu_) {
    imu_->imu(reading);
  }
  for (const Branch& branch : branches_) {
    branch.output->imu(reading);
  }
}

/// Lets the output work on the frame that is open, and says when that needs its sockets read.
WakeRequest SensorFeed::look_ahead(Branch& branch, Nanos now) const {
  const Assembler::Outlook outlook = branch.assembler.outlook();
  if (outlook.deadline == never) {
    // An epoch's first datagrams are taken as they come too, since merged frames wait for them.
    const Nanos alert_until = vitals_->last_arrival.load() + alert_after_silence;
    const bool is_awaited = running_ || (branch.on_host_time && timeline_.has_suspects());
    return is_awaited && now < alert_until ? WakeRequest{alert_until, true} : WakeRequest{};
  }
  const auto before_last = [due = outlook.last_datagram_due](Nanos lead) {
    return due == never ? never : due - lead;
  };
  const Nanos notice = before_last(std::max(branch.output->notice(), closing_time));
  const Nanos closing = before_last(closing_time);
  if (Batch* open = branch.assembler.next_to_close()) {
    branch.output->progress(*open, now >= notice);
  }
  if (now >= closing) {
    return {outlook.deadline, true};
  }
  return {std::min(now < notice ? notice : closing, outlook.deadline)};
}

WakeRequest SensorFeed::advance(Nanos now) {
  if (!branches_.empty() || imu_) {
    adopt_wiring();
  }
  WakeRequest wake;
  for (Branch& branch : branches_) {
    branch.assembler.set_grace(branch.output->rules().grace);
    branch.assembler.advance(now);
    wake.include({branch.output->await(branch.assembler.awaited(), now)});
    wake.include(look_ahead(branch, now));
  }
  return wake;
}

void SensorFeed::expect_newcomer(Nanos until) {
  adopt_wiring();
  for (const Branch& branch : branches_) {
    branch.output->expect_newcomer(until);
  }
}

void SensorFeed::decide_suspects() {
  timeline_.finish();
  for (const Branch& branch : branches_) {
    branch.output->await(branch.assembler.awaited(), Nanos::min());
  }
}

void SensorFeed::end_clock() {
  decide_suspects();
  for (Branch& branch : branches_) {
    branch.assembler.end_epoch();
    branch.output->await(no_frame, Nanos::min());
  }
  running_ = false;
  decoder_.reset();
  imu_epochs_.end_clock();
}

void SensorFeed::finish() {
  end_clock();
  // Perhaps no thread will serve this feed again, and it must not keep replaced streams alive.
  branches_.clear();
  imu_.reset();
  wiring_is_new_ = true;
}

}  // namespace lidard
