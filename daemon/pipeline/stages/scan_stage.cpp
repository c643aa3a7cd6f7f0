#include <numbers>

#include "daemon/pipeline/stages/stage_list.hpp"
#include "kernels/stages/scan.hpp"

namespace lidard {
namespace {

constexpr SectionKind scan_section{"scan", LIDARD_FLOAT32, 1};
constexpr SectionKind seen_section{"scan_seen", LIDARD_UINT8, 1};
constexpr SectionKind scan_limits_section{"scan_limits", LIDARD_FLOAT32, 1};

/// Whether a sensor looks in a direction that is given on its own axes, and the filters let it.
bool looks_toward(const Vector3& direction, const Model& model, const Filters& filters) {
  constexpr double degrees = 180 / std::numbers::pi;
  const auto& [x, y, z] = direction;
  const double azimuth = std::atan2(y, x) * degrees;
  const double elevation = std::atan2(z, std::hypot(x, y)) * degrees;
  const auto keeps = [](const Bounds& bounds, double angle) {
    return bounds.low <= bounds.high ? angle >= bounds.low && angle <= bounds.high
                                     : angle >= bounds.low || angle <= bounds.high;
  };
  return std::abs(azimuth) < model.horizontal_fov_deg / 2 &&
         std::abs(elevation - model.middle_elevation_deg) < model.vertical_fov_deg / 2 &&
         keeps(filters.azimuth_deg, azimuth) && keeps(filters.elevation_deg, elevation);
}

/// Finds the nearest point at each bearing, within a band of heights. An empty return has no
/// direction, so the bearings that were seen come from the sensors' fields of view, and from
/// points.
class ScanStage final : public Stage {
 public:
  ScanStage(const PlanarScan& scan, const StageSetup& setup)
      : scan_(scan), filters_(setup.recipe.filters), sources_(setup.sources) {
    // The filters measure from each sensor, and the scan from the vehicle's origin.
    double offset_m = 0;
    for (const Source& source : sources_) {
      offset_m = std::max(offset_m, std::hypot(source.pose.x_m, source.pose.y_m));
    }
    limits_m_ = {static_cast<float>(std::max(filters_.range_m.low - offset_m, 0.0)),
                 static_cast<float>(filters_.range_m.high + offset_m)};
  }

  void plan(FramePlan& plan) const override {
    plan.add_for_device(scan_section, scan_.bearings);
    plan.add_for_device(seen_section, scan_.bearings);
    plan.add_for_host(scan_limits_section, 2);
  }

  void run(FrameWork& work) override {
    const kernel::ScanJob job{.xyzi_at = work.points.at.xyzi_at,
                              .ranges_at = work.offset_of(scan_section),
                              .seen_at = work.offset_of(seen_section),
                              .bearings = scan_.bearings,
                              .height_low = static_cast<float>(scan_.height_m.low),
                              .height_high = static_cast<float>(scan_.height_m.high)};
    follow_sensors(work);
    write_rows(work.made.outline.find(scan_limits_section), work.frame.memory(), limits_m_);
    Device& device = work.device();
    device.enter("scan");
    device.fill(work.frame, job.ranges_at, job.bearings * sizeof(float), 0xFF);
    device.write(work.frame, job.seen_at, std::as_bytes(std::span(in_view_)));
    device.map(kernel::scan, job, *work.points.buffer, work.frame, work.points.count);
  }

 private:
  /// Brings `in_view_` up to date. A field of view counts only if nearly all of the sensor's data
  /// has come, and if the returns are not all empty, as they are behind a covered window.
  void follow_sensors(const FrameWork& work) {
    const FrameInfo& frame = work.made.info;
    const bool is_blind =
        is_nearly_all_empty(frame.points + frame.filtered_points, work.made.intake.returns);
    std::vector<const Model*> models(sources_.size());
    for (const Slice::Piece& piece : work.slice.pieces) {
      const FrameInfo& info = piece.batch->info;
      if (!is_blind && !info.is_partial && 10 * info.lost_datagrams < info.datagrams) {
        models[piece.source] = piece.batch->placement.likely_model;
      }
    }
    if (std::exchange(models_, models) == models) {
      return;
    }
    in_view_.assign(scan_.bearings, 0);
    for (std::size_t source = 0; source < models.size(); ++source) {
      const Mount mount(sources_[source].pose);
      for (std::uint32_t i = 0; models[source] != nullptr && i < scan_.bearings; ++i) {
        const double angle = std::numbers::pi * ((2.0 * i + 1) / scan_.bearings - 1);
        if (looks_toward(mount.turn_back({std::cos(angle), std::sin(angle), 0}), *models[source],
                         filters_)) {
          in_view_[i] = 1;
        }
      }
    }
  }

  PlanarScan scan_;
  const Filters& filters_;
  const Sources& sources_;
  std::array<float, 2> limits_m_{};
  std::vector<const Model*> models_;   ///< Null for a sensor whose field of view does not count.
  std::vector<std::uint8_t> in_view_;  ///< For each bearing.
};

}  // namespace

std::unique_ptr<Stage> scan_stage(const StageSetup& setup) {
  return setup.recipe.scan ? std::make_unique<ScanStage>(*setup.recipe.scan, setup) : nullptr;
}

}  // namespace lidard
