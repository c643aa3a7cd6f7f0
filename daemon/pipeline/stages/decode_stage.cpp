#include "daemon/pipeline/collator.hpp"
#include "daemon/pipeline/stages/stage_list.hpp"

namespace lidard {
namespace {

/// Collates one sensor's period straight into the frame, which saves the window's copy.
class DecodeStage final : public Stage {
 public:
  explicit DecodeStage(const StageSetup& setup)
      : collator_(setup.recipe.filters, setup.sources.front().pose) {}

  bool makes_cloud() const override { return true; }

  void run(FrameWork& work) override {
    const Batch& batch = *work.slice.pieces.front().batch;
    Buffer& input = work.space.upload(batch.memory(), batch.used_bytes());
    Window::Part& part = work.window.add(0, work.window.split(batch).front());
    const std::uint32_t at = tally_at(work.made.outline);
    collator_.run(work.device(), input, batch.decoding(),
                  {work.frame, work.new_cloud.at, batch.rows().front().time_ns},
                  {0, static_cast<std::uint32_t>(batch.rows().size()), 0, at});
    const kernel::Tally tally = work.space.read_tally(work.frame, at);
    part.points = checked_count(tally.end_output, part.returns);
    part.filtered = work.made.filtered = tally.dropped;
    work.read_window();
    work.take_new_cloud(part.points);
  }

 private:
  Collator collator_;
};

}  // namespace

std::unique_ptr<Stage> decode_stage(const StageSetup& setup) {
  return setup.recipe.keeps_points(setup.sources) ? nullptr : std::make_unique<DecodeStage>(setup);
}

}  // namespace lidard
