#include "daemon/pipeline/stages/sensors_stage.hpp"

#include "daemon/pipeline/stages/stage_list.hpp"

namespace lidard {
namespace {

constexpr SectionKind name_section{"sensor_name", LIDARD_UINT8, sizeof(NameRow)};

}  // namespace

SensorsStage::SensorsStage(const Sources& sources) {
  for (const Source& source : sources) {
    sensors_.push_back({to_name_row(source.name), Mount(source.pose), source.model});
  }
}

void SensorsStage::plan(FramePlan& plan) const {
  for (const SectionKind& kind :
       {name_section, origin_section, rotation_section, imu_position_section}) {
    plan.add_for_host(kind, static_cast<std::uint32_t>(sensors_.size()));
  }
}

void SensorsStage::write(const Slice& slice, Outline& outline, std::span<std::byte> frame) {
  for (const Slice::Piece& piece : slice.pieces) {
    if (const Model* model = piece.batch->placement.model) {
      sensors_[piece.source].model = model;
    }
  }
  write_rows(outline.find(name_section), frame, sensors_, &Sensor::name);
  write_rows(outline.find(origin_section), frame, sensors_,
             [](const Sensor& sensor) { return to_floats(sensor.mount.origin()); });
  write_rows(outline.find(rotation_section), frame, sensors_,
             [](const Sensor& sensor) { return sensor.mount.matrix(); });
  write_rows(outline.find(imu_position_section), frame, sensors_, [](const Sensor& sensor) {
    return to_floats(imu_position(sensor.model, sensor.mount));
  });
}

std::unique_ptr<Stage> sensors_stage(const StageSetup& setup) {
  return std::make_unique<SensorsStage>(setup.sources);
}

}  // namespace lidard
