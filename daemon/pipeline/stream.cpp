#include "daemon/pipeline/stream.hpp"

#include "daemon/base/finally.hpp"
#include "daemon/pipeline/direct_stream.hpp"
#include "daemon/pipeline/staged_stream.hpp"

namespace lidard {

class Stream::Input final : public FeedOutput {
 public:
  Input(Stream& stream, std::uint32_t source)
      : stream_(stream),
        source_(source),
        mount_(stream.plan().sources[source].pose),
        pool_(limits_of(stream.plan().sources[source].model), stream.plan().recipe.period) {
    if (stream.plan().recipe.deskew) {
      gyro_.emplace();
    }
  }

  AssemblyRules rules() const override { return {stream_.plan().recipe.period, stream_.grace_}; }
  bool is_on_host_time() const override { return stream_.plan().sources.size() > 1; }
  BatchPool& pool() override { return pool_; }
  Counters& counters() override { return *stream_.parts_.vitals; }
  void frame(BatchPool::Handle batch) override { stream_.merger_.add(source_, std::move(batch)); }
  void expect_newcomer(Nanos until) override { stream_.merger_.expect_newcomer(until); }
  Nanos notice() const override { return stream_.notice(); }

  Nanos await(std::int64_t index, Nanos now) override {
    return stream_.merger_.await(source_, index, now, stream_.grace_);
  }

  void progress(Batch& batch, bool about_to_close) override {
    stream_.progress(batch, about_to_close);
  }

  void imu(const ImuReading& reading) override {
    if (gyro_) {
      gyro_->add(reading.run,
                 {reading.info.start, mount_.turn(to_doubles(reading.sample.gyro_rad_s))});
    }
  }

  const std::optional<GyroTrack>& gyro() const { return gyro_; }

 private:
  Stream& stream_;
  std::uint32_t source_;
  Mount mount_;
  BatchPool pool_;
  std::optional<GyroTrack> gyro_;
};

std::shared_ptr<Stream> Stream::make(const Parts& parts) {
  const auto dispose = [&compute = parts.compute](Stream* stream) {
    compute.dispose([owned = std::unique_ptr<Stream>(stream)] {});
  };
  if (StageChain(parts.plan.recipe, parts.plan.sources).only_decodes()) {
    return {new DirectStream(parts), dispose};
  }
  return {new StagedStream(parts), dispose};
}

Stream::Stream(Parts parts, std::shared_ptr<Lane> lane)
    : parts_(std::move(parts)),
      lane_(std::move(lane)),
      grace_(plan().grace),
      merger_(plan().sources.size(), plan().recipe.period, *parts_.vitals,
              [this](Slice slice) { submit(std::move(slice)); }),
      // While a window fills, its frames start together.
      host_times_(plan().recipe.window == plan().recipe.period ? 1us : 0us) {
  for (std::uint32_t source = 0; source < plan().sources.size(); ++source) {
    for (const auto& batch :
         inputs_.emplace_back(std::make_unique<Input>(*this, source))->pool().batches()) {
      first_batches_.push_back(batch->memory());
    }
  }
}

Stream::~Stream() = default;

std::shared_ptr<FeedOutput> Stream::input(std::size_t source) {
  return {shared_from_this(), inputs_.at(source).get()};
}

std::future<void> Stream::post_preparation(
    std::function<void(const std::function<void(Workspace&)>&)> prepare) {
  std::packaged_task<void()> task([this, prepare = std::move(prepare)] {
    prepare([this](Workspace& space) {
      for (const std::span<std::byte> memory : parts_.sink->memories()) {
        space.shared(memory);
      }
      for (const std::shared_ptr<const Pages>& memory : first_batches_) {
        space.shared(memory);
      }
    });
  });
  std::future<void> done = task.get_future();
  lane_->post([self = shared_from_this(), task = std::move(task)]() mutable { task(); });
  return done;
}

/// Time for a warm-up, which soon fades.
Nanos Stream::notice() const { return parts_.compute.is_host() ? 0us : 700us; }

void Stream::post(Worker::Task task) {
  ++waiting_;
  Finally count_down([self = shared_from_this()] { --self->waiting_; });
  // A task's batches go back to their pools before the stream can be destroyed.
  lane_->post([counted = std::move(count_down), task = std::move(task)]() mutable {
    std::exchange(task, nullptr)();
  });
}

void Stream::work_ahead(Worker::Task task) {
  if (!parts_.compute.is_host() && parts_.compute.has_threads() && is_idle() &&
      !std::exchange(has_worked_ahead_, true)) {
    post([this, task = std::move(task)]() mutable { guard([&] { task(); }); });
  }
}

Stream::Dropped Stream::drop(const Slice& slice) const {
  parts_.vitals->add(Count::dropped_frames);
  parts_.vitals->add(Count::datagrams, slice.size().datagrams);
  return {slice.info.dropped_frames + 1, slice.info.lost_datagrams, slice.info.is_new_epoch};
}

void Stream::hand_over(Dropped& dropped, FrameInfo& next) {
  next.dropped_frames += dropped.frames;
  next.lost_datagrams += dropped.lost_datagrams;
  next.is_new_epoch = next.is_new_epoch || dropped.is_new_epoch;
  dropped = {};
}

void Stream::submit(Slice slice) {
  has_worked_ahead_ = false;
  slice.info.total_datagrams = total_datagrams_ += slice.size().datagrams;
  hand_over(unqueued_, slice.info);
  if (is_idle() && can_finish_here()) {
    finish(slice, {});
    return;
  }

  // The frames that a grace time has held back come all at once.
  const Nanos period = plan().recipe.period;
  if (waiting_ >= std::max<std::int64_t>(400ms / period, 4) + grace_.load() / period) {
    if (!plan().wait_for_device) {
      unqueued_ = drop(slice);
      return;
    }
    lane_->drain();
  }
  std::vector<GyroSamples> gyros;
  std::ranges::stable_sort(slice.pieces, {}, &Slice::Piece::source);
  for (const Slice::Piece& piece : slice.pieces) {
    if (const auto& track = inputs_[piece.source]->gyro()) {
      gyros.push_back(track->for_window(*piece.batch, plan().recipe.window));
    }
  }
  post(
      [this, held = std::move(slice), rates = std::move(gyros)]() mutable { finish(held, rates); });
}

void Stream::finish(Slice& slice, std::span<const GyroSamples> gyros) {
  hand_over(failed_, slice.info);
  if (!guard([&] { publish(slice, make_frame(slice, gyros)); })) {
    failed_ = drop(slice);
  }
}

void Stream::publish(const Slice& slice, MadeFrame& made) {
  FrameInfo& info = made.info;
  if (info.time_source == LIDARD_TIME_HOST) {
    const Nanos start = merged_times_.next(info.start, info.is_new_epoch);
    info.start_host += start - std::exchange(info.start, start);
  }
  info.start_host = host_times_.next(info.start_host, info.is_new_epoch);
  made.outline.header = to_header(info, made.outline.header.section_count);
  parts_.vitals->device_failure.set(device_failure_.get());
  parts_.sink->publish(made.outline);

  StreamVitals& vitals = *parts_.vitals;
  vitals.point_latencies.add(utc_now() - info.received);
  vitals.add(Count::datagrams, made.intake.datagrams);
  vitals.add(Count::surplus, slice.size().datagrams - made.intake.datagrams);
  vitals.add(Count::frames);
  vitals.add(Count::points, info.points);
  vitals.add(Count::returns, made.intake.returns);
  vitals.add(Count::filtered, made.filtered);
  vitals.add(Count::not_deskewed, plan().recipe.deskew && !info.deskew_offset_ns ? 1 : 0);
  vitals.add(Count::with_image, info.image ? 1 : 0);
  vitals.missing_sensors = info.missing_sensors;
  vitals.stage_times.set(made.times);
}

}  // namespace lidard
