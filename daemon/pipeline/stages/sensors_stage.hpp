#pragma once

#include "daemon/pipeline/stages/stage.hpp"

namespace lidard {

/// Writes the sections that describe a frame's sensors: their names, their poses and their IMUs.
class SensorsStage final : public Stage {
 public:
  explicit SensorsStage(const Sources& sources);

  void plan(FramePlan& plan) const override;
  void run(FrameWork& work) override { write(work.slice, work.made.outline, work.frame.memory()); }

  /// It needs no device, so a stream with no other stage calls this.
  void write(const Slice& slice, Outline& outline, std::span<std::byte> frame);

 private:
  struct Sensor {
    NameRow name;
    Mount mount;
    const Model* model;
  };

  std::vector<Sensor> sensors_;
};

}  // namespace lidard
