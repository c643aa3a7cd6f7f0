#include "daemon/pipeline/collator.hpp"
#include "daemon/pipeline/stages/stage_list.hpp"
#include "kernels/stages/gather.hpp"

namespace lidard {
namespace {

// Of each run in a bucket: enough to be worth the searches that find the bucket.
constexpr std::uint32_t points_to_merge = 8;

/// Keeps the collated points of a window on the device, and gathers each frame's cloud from them:
/// in time order, and deskewed if a gyro covers the frame.
class WindowStage final : public Stage {
 public:
  explicit WindowStage(const StageSetup& setup) : setup_(setup), uncounted_(setup.sources.size()) {
    for (const Source& source : setup.sources) {
      collators_.emplace_back(setup.recipe.filters, source.pose);
    }
  }

  bool makes_cloud() const override { return true; }

  void reserve(Workspace& space) override {
    const std::size_t sources = setup_.sources.size();
    const std::size_t max_runs = sources * setup_.recipe.periods() * Merger::max_pieces_each;
    tallies_at_ = space.reserve<kernel::Tally>(sources);
    runs_at_ = space.reserve<kernel::Run>(max_runs);
    knots_at_ = space.reserve<kernel::Rotation>((UINT32_MAX >> kernel::knot_shift) + 2);
    for (const Source& source : setup_.sources) {
      clouds_.push_back(space.reserve_cloud(window_limits(setup_.recipe, source).returns, false));
    }
    if (sources > 1) {
      cursors_at_ = space.reserve<kernel::Cursor>(
          2 * std::max<std::size_t>(setup_.limits.returns / points_to_merge, max_runs));
    }
  }

  void run(FrameWork& work) override {
    for (const Slice::Piece& piece : work.slice.pieces) {
      Buffer& input = work.space.upload(piece.batch->memory(), piece.batch->used_bytes());
      for (const Window::Part& part : work.window.split(*piece.batch)) {
        store(work, input, piece.source, part);
      }
    }
    wait_for_counts(work);
    work.read_window();
    work.take_new_cloud(work.made.info.points);
    find_knots(work);
    gather(work);
  }

 private:
  /// Adds the part to the window, and collates its rows into their place. The sensors' parts share
  /// one wait for their counts.
  void store(FrameWork& work, Buffer& input, std::uint32_t source, const Window::Part& part) {
    if (uncounted_[source]) {
      wait_for_counts(work);  // This part's points follow that one's.
    }
    const Batch& batch = *part.batch;
    uncounted_[source] = &work.window.add(source, part);
    // A stored time is the low 32 bits of the sensor's.
    const auto zero_ns =
        static_cast<std::uint32_t>(batch.rows().front().time_ns - batch.info.start.count());
    collators_[source].run(
        work.device(), input, batch.decoding(),
        {work.space.work(), clouds_[source], zero_ns, work.window.capacity(source)},
        {part.entries().front().first_row, part.entries().back().end_row,
         uncounted_[source]->first_point,
         static_cast<std::uint32_t>(tallies_at_ + source * sizeof(kernel::Tally))});
  }

  void wait_for_counts(FrameWork& work) {
    const auto tallies =
        work.space.read<kernel::Tally>(work.space.work(), tallies_at_, uncounted_.size());
    for (std::size_t source = 0; source < tallies.size(); ++source) {
      if (Window::Part* part = std::exchange(uncounted_[source], nullptr)) {
        part->points = checked_count(tallies[source].end_output - part->first_point, part->returns);
        part->filtered = tallies[source].dropped;
        work.made.filtered += part->filtered;
      }
    }
  }

  /// By the first gyro that covers the frame, if there is one.
  void find_knots(FrameWork& work) {
    FrameInfo& info = work.made.info;
    knots_.clear();
    for (auto gyro = work.gyros.begin(); knots_.empty() && gyro != work.gyros.end(); ++gyro) {
      knots_ = deskew_knots(*gyro, info.start, info.start + Nanos(work.contents.end_offset_ns));
    }
    if (!knots_.empty()) {
      info.deskew_offset_ns = work.contents.end_offset_ns;
    }
  }

  void gather(const FrameWork& work) {
    runs_ = work.contents.runs;
    for (kernel::Run& run : runs_) {
      run.cloud = clouds_[run.sensor];
    }
    Device& device = work.device();
    Buffer& memory = work.space.work();
    device.write(memory, runs_at_, std::as_bytes(std::span(runs_)));
    device.write(memory, knots_at_, std::as_bytes(std::span(knots_)));

    const Points& to = work.points;
    const auto runs = static_cast<std::uint32_t>(runs_.size());
    kernel::GatherJob job{.to = to.at,
                          .runs_at = runs_at_,
                          .runs = runs,
                          .knots_at = knots_.empty() ? 0 : knots_at_,
                          .last_knot = static_cast<std::uint32_t>(knots_.size() - 1),
                          .cursors_at = cursors_at_,
                          .cursors_each = std::bit_ceil(runs)};
    device.enter("gather");
    if (runs <= 1) {
      device.map(kernel::unroll, job, memory, *to.buffer, to.count);
      return;
    }
    job.buckets = std::clamp(to.count / (points_to_merge * runs), 1U,
                             device.is_host() ? 4 * device.cores() - 3 : UINT32_MAX);
    job.bucket_ns = work.contents.end_offset_ns / job.buckets;
    device.map(kernel::merge, job, memory, *to.buffer, job.buckets);
  }

  StageSetup setup_;
  std::vector<Collator> collators_;
  std::vector<Window::Part*> uncounted_;  ///< By source; may be null.
  std::vector<kernel::Cloud> clouds_;
  std::uint32_t tallies_at_ = 0, runs_at_ = 0, knots_at_ = 0, cursors_at_ = 0;

  // The device reads these some time after `gather`.
  std::vector<kernel::Run> runs_;
  std::vector<kernel::Rotation> knots_;
};

}  // namespace

std::unique_ptr<Stage> window_stage(const StageSetup& setup) {
  return setup.recipe.keeps_points(setup.sources) ? std::make_unique<WindowStage>(setup) : nullptr;
}

}  // namespace lidard
