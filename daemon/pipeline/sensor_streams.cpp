#include "daemon/pipeline/sensor_streams.hpp"

namespace lidard {
namespace {

constexpr int max_frames_waiting = 4;

bool wants_imu(const StreamPlan& plan) {
  return plan.imu && (!plan.model || plan.model->has(gen1::imu));
}

RingSpec point_ring(const StreamPlan& plan, FrameLimits limits) {
  const auto readable = std::max<std::int64_t>(8, 800ms / plan.rules.period);
  return {.instance = plan.instance,
          .stream = plan.name,
          .kind = LIDARD_STREAM_POINTS,
          .order = 2 * plan.order,
          .period = plan.rules.period,
          .slot_count = static_cast<std::uint32_t>(readable + 1),
          .frame_bytes = Pipeline::frame_bytes(limits)};
}

}  // namespace

FrameLimits frame_limits(const gen1::Model* model, Nanos period) {
  return FrameLimits::for_rates(gen1::max_datagrams_per_s, gen1::max_returns_per_s(model), period);
}

/// Runs `work(pipeline)`, and again on the host if the device fails.
template <class Work>
void SensorStreams::on_device(const Work& work) {
  const auto attempt = [&] {
    Device& device = compute_.device();
    if (pipeline_device_ != &device) {
      pipeline_ = std::make_unique<Pipeline>(device, plan_.pose, limits_);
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

SensorStreams::SensorStreams(const StreamPlan& plan, Compute& compute,
                             std::shared_ptr<Vitals> vitals)
    : plan_(plan),
      limits_(frame_limits(plan.model, plan.rules.period)),
      compute_(compute),
      vitals_(std::move(vitals)),
      pool_(plan.rules.max_open_frames() + (compute.has_thread() ? max_frames_waiting : 0),
            limits_),
      ring_(point_ring(plan, limits_)) {
  if (wants_imu(plan)) {
    imu_.emplace(RingSpec{plan.instance, plan.name + ".imu", {}, 2 * plan.order + 1}, plan.pose);
  }
}

std::size_t SensorStreams::ring_bytes(const StreamPlan& plan) {
  return point_ring(plan, frame_limits(plan.model, plan.rules.period)).segment_bytes() +
         (wants_imu(plan) ? ImuStream::ring_bytes() : 0);
}

void SensorStreams::prepare_device() {
  if (compute_.has_thread()) {
    compute_.submit(std::packaged_task<void()>([this, self = shared_from_this()] {
      on_device([&](Pipeline& pipeline) {
        for (const Batch& batch : pool_.batches()) {
          pipeline.prepare(batch.memory());
        }
        for (std::uint32_t slot = 0; slot < ring_.slot_count(); ++slot) {
          pipeline.prepare(ring_.slot(slot));
        }
      });
    }));
  }
}

Nanos SensorStreams::notice() const { return compute_.has_thread() ? 700us : 300us; }

void SensorStreams::progress(Batch& batch, bool about_to_close) {
  if (!compute_.has_thread()) {
    if (batch.settled > 0) {
      on_device([&](Pipeline& pipeline) { pipeline.start(batch, ring_.begin()); });
    }
  } else if (about_to_close && waiting_ == 0 && !std::exchange(warmed_, true)) {
    compute_.submit(std::packaged_task<void()>([this, self = shared_from_this()] {
      on_device([](Pipeline& pipeline) { pipeline.warm_up(); });
    }));
  }
}

void SensorStreams::frame(BatchPool::Handle batch) {
  if (!compute_.has_thread()) {
    publish(*batch);
    return;
  }
  warmed_ = false;
  if (plan_.wait_for_device && waiting_ == max_frames_waiting) {
    compute_.drain();
  }
  lidard_frame_header& header = batch->header;
  header.lost_datagrams += dropped_.lost_datagrams;
  header.flags |= dropped_.flags & LIDARD_FRAME_NEW_EPOCH;
  header.dropped_frames = dropped_.dropped_frames;
  if (waiting_ == max_frames_waiting) {
    dropped_ = header;
    ++dropped_.dropped_frames;
    vitals_->add(Count::dropped_frames);
    return;
  }
  dropped_ = {};
  ++waiting_;
  compute_.submit(std::packaged_task<void()>(
      [this, self = shared_from_this(), held = std::move(batch)]() mutable {
        publish(*held);
        held.reset();
        --waiting_;
      }));
}

void SensorStreams::publish(const Batch& batch) {
  on_device([&](Pipeline& pipeline) {
    Outline outline = pipeline.finish(batch, ring_.begin());
    ring_.publish(outline);
    vitals_->add(Count::frames);
    vitals_->add(Count::points, outline.header.points);
    vitals_->add(Count::returns, batch.returns());
    vitals_->point_latencies.add(utc_now() - Nanos(batch.header.received_host_ns));
    vitals_->stage_times.set(pipeline.stage_times());
  });
}

void SensorStreams::imu(const lidard_frame_header& header, const gen1::ImuSample& sample) {
  if (imu_) {
    imu_->publish(header, sample);
    vitals_->imu_latencies.add(utc_now() - Nanos(header.received_host_ns));
  }
}

}  // namespace lidard
