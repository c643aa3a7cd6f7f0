#pragma once

#include <future>

#include "daemon/assembly/feed_output.hpp"
#include "daemon/assembly/merger.hpp"
#include "daemon/assembly/monotonic_stamp.hpp"
#include "daemon/assembly/vitals.hpp"
#include "daemon/pipeline/compute.hpp"
#include "daemon/pipeline/frame_plan.hpp"
#include "daemon/pipeline/frame_sink.hpp"
#include "daemon/pipeline/gyro.hpp"
#include "daemon/pipeline/image_source.hpp"
#include "daemon/pipeline/stream_plan.hpp"
#include "daemon/pipeline/workspace.hpp"

namespace lidard {

/// The work between some sensors' feeds, which share a thread, and one sink. This part joins their
/// batches, queues or drops the frames, and publishes them. DirectStream and StagedStream make
/// them.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  struct Parts {
    StreamPlan plan;
    Compute& compute;
    std::shared_ptr<FrameSink> sink;
    std::shared_ptr<StreamVitals> vitals;
    std::shared_ptr<ImageSource> images;  ///< For the recipe's camera; may be null.
  };

  /// Its inputs and its tasks share it. Whoever lets go last, `compute` disposes of it.
  static std::shared_ptr<Stream> make(const Parts& parts);

  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream();

  // These are for any thread.

  const StreamPlan& plan() const { return parts_.plan; }
  void set_grace(Nanos grace) { grace_ = grace; }

  /// For the feed of that source.
  std::shared_ptr<FeedOutput> input(std::size_t source);

  /// Takes its memory on the device now, so that frames need not. Call it before any input is used,
  /// and again when the device has been replaced. The future has the error if the host lacks it
  /// too.
  virtual std::future<void> prepare_device() = 0;

 protected:
  Stream(Parts parts, std::shared_ptr<Lane> lane);

  // Of the feeds' thread.

  /// As a FeedOutput's.
  virtual void progress(Batch& batch, bool about_to_close) = 0;
  virtual Nanos notice() const;

  /// Whether what is left of the next frame is short work for the host, which saves the hop.
  virtual bool can_finish_here() const { return false; }

  /// While it is, the lane leaves the sink and the frame that is being made alone.
  bool is_idle() const { return waiting_ == 0; }

  /// Posts the task if the stream is idle and on a GPU, at most once for each frame. On a GPU each
  /// chain costs nearly a whole frame's time.
  void work_ahead(Worker::Task task);

  /// On the lane, or on the feeds' thread if `can_finish_here`.
  virtual MadeFrame& make_frame(const Slice& slice, std::span<const GyroSamples> gyros) = 0;

  /// Runs the step, and reports what it throws. False if it threw.
  template <class Step>
  bool guard(const Step& step) const {
    if (parts_.compute.has_threads()) {
      return parts_.vitals->frame_failure.guard(step);
    }
    step();
    return true;
  }

  /// Gives `prepare` a function that shares the sink's and the batches' memory with a device.
  std::future<void> post_preparation(
      std::function<void(const std::function<void(Workspace&)>&)> prepare);

  Parts parts_;
  std::shared_ptr<Lane> lane_;

  /// The vitals get it with each frame, since a stream that is only being prepared shares them with
  /// the one that it may replace.
  Shared<std::string> device_failure_;

 private:
  class Input;

  /// What the frames that were dropped had to report, until the next frame takes it over.
  struct Dropped {
    std::uint32_t frames = 0;
    std::uint32_t lost_datagrams = 0;
    bool is_new_epoch = false;
  };

  void submit(Slice slice);
  void post(Worker::Task task);
  void finish(Slice& slice, std::span<const GyroSamples> gyros);
  void publish(const Slice& slice, MadeFrame& made);
  Dropped drop(const Slice& slice) const;
  static void hand_over(Dropped& dropped, FrameInfo& next);

  std::atomic<Nanos> grace_;
  std::vector<std::unique_ptr<Input>> inputs_;
  std::vector<std::shared_ptr<const Pages>> first_batches_;
  std::atomic<std::int64_t> waiting_ = 0;  ///< Tasks.

  // Of the feeds' thread.
  Merger merger_;
  bool has_worked_ahead_ = false;
  Dropped unqueued_;
  std::uint64_t total_datagrams_ = 0;

  // Of the thread that makes the frame.
  Dropped failed_;
  MonotonicStamp merged_times_{0ns};
  MonotonicStamp host_times_;
};

}  // namespace lidard
