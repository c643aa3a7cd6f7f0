#include "daemon/pipeline/stream.hpp"

namespace lidard {
namespace {

/// The frames that a grace time has held back come all at once.
std::int64_t max_frames_waiting(const StreamPlan& plan) {
  return std::max<std::int64_t>(400ms / plan.recipe.period, 4) + plan.grace / plan.recipe.period;
}

}  // namespace

class Stream::Input final : public FeedOutput {
 public:
  Input(Stream& stream, std::uint32_t source)
      : stream_(stream),
        source_(source),
        mount_(stream.plan_.sources[source].pose),
        pool_(stream.plan_.sources[source].limits(stream.plan_.recipe.period)) {
    if (stream.plan_.recipe.deskew) {
      gyro_.emplace();
    }
  }

  AssemblyRules rules() const override {
    return {stream_.plan_.recipe.period, stream_.plan_.grace};
  }
  bool is_on_host_time() const override { return stream_.plan_.sources.size() > 1; }
  BatchPool& pool() override { return pool_; }
  Counters& counters() override { return *stream_.vitals_; }
  void frame(BatchPool::Handle batch) override { stream_.merger_.add(source_, std::move(batch)); }
  void await(std::int64_t index) override { stream_.merger_.await(source_, index); }
  void progress(Batch& batch, bool about_to_close) override {
    stream_.progress(batch, about_to_close);
  }
  Nanos notice() const override {
    // Time to collate what has come, also for sensors that close together. A warm-up soon fades.
    if (stream_.only_collates_ && stream_.plan_.recipe.period >= 50ms) {
      return 4ms;
    }
    return stream_.compute_.began_on_host() ? 0us : 700us;
  }

  void imu(const ImuReading& reading) override {
    if (gyro_) {
      gyro_->add(reading.run, {Nanos(reading.header.start_sensor_ns),
                               mount_.turn(to_doubles(reading.sample.gyro_rad_s))});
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

/// Runs `work(pipeline)`, and again on the host if the device fails. A window then starts anew.
template <class Work>
void Stream::on_device(const Work& work) {
  const auto attempt = [&] {
    Device& device = own_host_ ? *own_host_ : compute_.device();
    if (pipeline_device_ != &device) {
      pipeline_ = std::make_unique<Pipeline>(device, plan_.recipe, plan_.sources, images_.get());
      pipeline_device_ = &device;
    }
    work(*pipeline_);
  };
  try {
    attempt();
  } catch (const std::runtime_error& error) {
    compute_.give_up_on_device(error);
    attempt();
  }
}

Stream::Stream(const StreamPlan& plan, Compute& compute, std::shared_ptr<FrameSink> sink,
               std::shared_ptr<StreamVitals> vitals, std::unique_ptr<ImageSource> images)
    : plan_(plan),
      only_collates_(Pipeline::only_collates(plan.recipe, plan.sources.size())),
      compute_(compute),
      sink_(std::move(sink)),
      vitals_(std::move(vitals)),
      images_(std::move(images)),
      // While a window fills, its frames start together.
      host_times_(plan.recipe.window == plan.recipe.period ? 1us : 0us),
      merger_(plan.sources.size(), plan.recipe.period, plan.hold, *vitals_,
              [this](Slice slice) { submit(std::move(slice)); }) {
  if (compute.began_on_host() && only_collates_) {
    own_host_ = make_host_device();
  }
  for (std::uint32_t source = 0; source < plan.sources.size(); ++source) {
    inputs_.push_back(std::make_unique<Input>(*this, source));
  }
}

Stream::~Stream() = default;

std::shared_ptr<FeedOutput> Stream::input(std::size_t source) {
  return {shared_from_this(), inputs_.at(source).get()};
}

void Stream::prepare_device() {
  if (own_host_ || !compute_.has_thread()) {
    return;
  }
  std::vector<std::span<std::byte>> memories = sink_->memories();
  for (const auto& input : inputs_) {
    for (const Batch& batch : input->pool().batches()) {
      memories.push_back(batch.memory());
    }
  }
  compute_.submit(std::packaged_task<void()>([this, self = shared_from_this(), memories] {
    on_device([&](Pipeline& pipeline) {
      for (const std::span<std::byte> memory : memories) {
        pipeline.prepare(memory);
      }
    });
  }));
}

void Stream::progress(Batch& batch, bool about_to_close) {
  const Batch::Front settled = batch.front(batch.settled);
  if (own_host_) {
    on_device([&](Pipeline& pipeline) { pipeline.start(settled, sink_->begin()); });
    if (batch.settled == batch.slots().size()) {
      batch.forget_samples();
    }
    return;
  }
  if (!about_to_close || compute_.began_on_host() || !compute_.has_thread() || is_busy() ||
      std::exchange(has_given_notice_, true)) {
    return;
  }
  // On a GPU each chain costs nearly a whole frame's time, so there is only this one.
  is_starting_ = true;
  compute_.submit(std::packaged_task<void()>([this, self = shared_from_this(), settled] {
    on_device([&](Pipeline& pipeline) {
      if (only_collates_) {
        pipeline.start(settled, sink_->begin());
      } else {
        pipeline.warm_up();
      }
    });
    is_starting_ = false;
  }));
}

void Stream::submit(Slice slice) {
  std::vector<GyroSamples> gyros;
  std::ranges::stable_sort(slice.pieces, {}, &Slice::Piece::source);
  for (const Slice::Piece& piece : slice.pieces) {
    if (const auto& track = inputs_[piece.source]->gyro()) {
      gyros.push_back(track->for_window(*piece.batch, plan_.recipe.window));
    }
  }
  if (own_host_ || !compute_.has_thread()) {
    finish(slice, gyros);
    return;
  }
  lidard_frame_header& header = slice.header;
  header.lost_datagrams += dropped_.lost_datagrams;
  header.flags |= dropped_.flags & LIDARD_FRAME_NEW_EPOCH;
  header.dropped_frames = dropped_.dropped_frames;
  dropped_ = {};
  if (std::exchange(has_given_notice_, false) && !is_busy() && pipeline_ &&
      pipeline_->has_started()) {
    publish(slice, pipeline_->finish(slice, gyros, sink_->begin()));
  } else {
    enqueue(std::move(slice), std::move(gyros));
  }
}

void Stream::enqueue(Slice slice, std::vector<GyroSamples> gyros) {
  const auto is_full = [&] { return waiting_ == max_frames_waiting(plan_); };
  if (plan_.wait_for_device && is_full()) {
    compute_.drain();
  }
  if (is_full()) {
    dropped_ = slice.header;
    ++dropped_.dropped_frames;
    vitals_->add(Count::dropped_frames);
    vitals_->add(Count::datagrams, slice.datagrams());
    return;
  }
  ++waiting_;
  compute_.submit(
      std::packaged_task<void()>([this, self = shared_from_this(), held = std::move(slice),
                                  rates = std::move(gyros)]() mutable {
        finish(held, rates);
        held.pieces.clear();
        --waiting_;
      }));
}

void Stream::finish(const Slice& slice, std::span<const GyroSamples> gyros) {
  Outline outline;
  on_device([&](Pipeline& pipeline) { outline = pipeline.finish(slice, gyros, sink_->begin()); });
  publish(slice, outline);
}

void Stream::publish(const Slice& slice, Outline outline) {
  lidard_frame_header& header = outline.header;
  if (header.time_source == LIDARD_TIME_HOST) {
    // While a window fills, better estimates can move its first datagram back.
    const bool is_new = (header.flags & LIDARD_FRAME_NEW_EPOCH) != 0;
    last_start_ns_ =
        is_new ? header.start_sensor_ns : std::max(last_start_ns_, header.start_sensor_ns);
    header.start_host_ns += last_start_ns_ - header.start_sensor_ns;
    header.start_sensor_ns = last_start_ns_;
  }
  host_times_.hold(header);
  sink_->publish(outline);
  vitals_->add(Count::datagrams, pipeline_->intake().datagrams);
  vitals_->add(Count::surplus, slice.datagrams() - pipeline_->intake().datagrams);
  vitals_->add(Count::frames);
  vitals_->add(Count::points, header.points);
  vitals_->add(Count::returns, pipeline_->intake().returns);
  vitals_->add(Count::filtered, pipeline_->intake().filtered);
  if (plan_.recipe.deskew && (header.flags & LIDARD_FRAME_DESKEWED) == 0) {
    vitals_->add(Count::not_deskewed);
  }
  if (images_) {
    vitals_->add(Count::with_image, (header.flags & LIDARD_FRAME_HAS_IMAGE) != 0 ? 1 : 0);
    vitals_->camera_problem.set(images_->problem());
  }
  vitals_->missing_sensors = header.missing_sensors;
  vitals_->point_latencies.add(utc_now() - Nanos(header.received_host_ns));
  vitals_->stage_times.set(pipeline_->stage_times());
}

}  // namespace lidard
