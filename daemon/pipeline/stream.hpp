#pragma once

#include "daemon/assembly/feed_output.hpp"
#include "daemon/assembly/ratchet.hpp"
#include "daemon/assembly/vitals.hpp"
#include "daemon/pipeline/compute.hpp"
#include "daemon/pipeline/frame_sink.hpp"
#include "daemon/pipeline/pipeline.hpp"

namespace lidard {

struct StreamPlan {
  Recipe recipe;
  Sources sources;
  Nanos grace = AssemblyRules().grace;
  Nanos hold{};                  ///< See Merger.
  bool wait_for_device = false;  ///< Instead of dropping frames; for data that can wait.

  bool operator==(const StreamPlan&) const = default;

  std::size_t frame_bytes() const { return FrameFormat(recipe, sources).max_bytes(); }
};

/// The work between some sensors' feeds and one sink. The feeds share a thread. It must be owned by
/// a shared_ptr, which its inputs and its tasks on `compute` share.
class Stream final : public std::enable_shared_from_this<Stream> {
 public:
  Stream(const StreamPlan& plan, Compute& compute, std::shared_ptr<FrameSink> sink,
         std::shared_ptr<StreamVitals> vitals, std::unique_ptr<ImageSource> images = nullptr);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  const StreamPlan& plan() const { return plan_; }

  /// For the feed of that source.
  std::shared_ptr<FeedOutput> input(std::size_t source);

  /// Before any input is used: pins memory for the device, so that the first frames need not.
  void prepare_device();

  /// For a stream that takes over from this one, which then gets no more data.
  std::unique_ptr<ImageSource> release_images() { return std::move(images_); }

 private:
  class Input;

  template <class Work>
  void on_device(const Work& work);
  bool is_busy() const { return waiting_ > 0 || is_starting_; }
  void progress(Batch& batch, bool about_to_close);
  void submit(Slice slice);
  void enqueue(Slice slice, std::vector<GyroSamples> gyros);
  void finish(const Slice& slice, std::span<const GyroSamples> gyros);
  void publish(const Slice& slice, Outline outline);

  StreamPlan plan_;
  bool only_collates_;
  Compute& compute_;
  std::shared_ptr<FrameSink> sink_;
  std::shared_ptr<StreamVitals> vitals_;
  /// The host cannot get stuck, so short work on it stays on the feeds' thread and saves the hop.
  std::unique_ptr<Device> own_host_;
  std::vector<std::unique_ptr<Input>> inputs_;

  // Of the thread that runs the device, and of the feeds' thread while nothing is waiting for it.
  std::unique_ptr<ImageSource> images_;
  std::unique_ptr<Pipeline> pipeline_;
  const Device* pipeline_device_ = nullptr;
  std::int64_t last_start_ns_ = 0;
  Ratchet host_times_;

  // Of the feeds' thread.
  Merger merger_;
  bool has_given_notice_ = false;
  lidard_frame_header dropped_{};  ///< What the frames since the last submitted one had to report.

  std::atomic<std::int64_t> waiting_ = 0;  ///< Frames.
  std::atomic<bool> is_starting_ = false;
};

}  // namespace lidard
