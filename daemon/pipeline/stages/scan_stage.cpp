#include "daemon/pipeline/stages/stage_list.hpp"
#include "kernels/stages/scan.hpp"

namespace lidard {
namespace {

constexpr SectionKind scan_section{"scan", LIDARD_FLOAT32, 1};

/// Finds the nearest point at each bearing, within a band of heights.
class ScanStage final : public Stage {
 public:
  explicit ScanStage(const PlanarScan& scan) : scan_(scan) {}

  void plan(FramePlan& plan) const override { plan.add_for_device(scan_section, scan_.bearings); }

  void run(FrameWork& work) override {
    const kernel::ScanJob job{.xyzi_at = work.points.at.xyzi_at,
                              .ranges_at = work.offset_of(scan_section),
                              .bearings = scan_.bearings,
                              .height_low = static_cast<float>(scan_.height_m.low),
                              .height_high = static_cast<float>(scan_.height_m.high)};
    Device& device = work.device();
    device.enter("scan");
    device.fill(work.frame, job.ranges_at, job.bearings * sizeof(float), 0xFF);
    device.map(kernel::scan, job, *work.points.buffer, work.frame, work.points.count);
  }

 private:
  PlanarScan scan_;
};

}  // namespace

std::unique_ptr<Stage> scan_stage(const StageSetup& setup) {
  return setup.recipe.scan ? std::make_unique<ScanStage>(*setup.recipe.scan) : nullptr;
}

}  // namespace lidard
