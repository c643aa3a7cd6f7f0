#pragma once

#include "daemon/pipeline/frame_plan.hpp"
#include "daemon/pipeline/gyro.hpp"
#include "daemon/pipeline/image_source.hpp"
#include "daemon/pipeline/window.hpp"
#include "daemon/pipeline/workspace.hpp"

namespace lidard {

/// A frame as it passes from stage to stage.
struct FrameWork {
  Workspace& space;
  Window& window;
  const Slice& slice;
  std::span<const GyroSamples> gyros;  ///< Of the slice's sensors, if the stream deskews.
  Buffer& frame;
  MadeFrame& made;

  Window::Contents contents;  ///< From the first stage on.
  Points points;              ///< As the last stage has left them.
  Points new_cloud;           ///< Where a stage that makes a cloud must put it.

  Device& device() const { return space.device(); }
  std::uint32_t offset_of(const SectionKind& kind) const {
    return lidard::offset_of(made.outline, kind);
  }

  /// For a stage that makes a cloud, once that has so many points.
  void take_new_cloud(std::uint32_t count) { points = {new_cloud.buffer, new_cloud.at, count}; }

  /// For the first stage, once the window has the slice's parts and their counts.
  void read_window() {
    contents = window.contents(slice, made.info);
    made.intake = contents.intake;
  }
};

/// One step of the work on a frame. Only `plan` is called where there is no device, as when a
/// config is checked.
class Stage {
 public:
  Stage() = default;
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  virtual ~Stage() = default;

  /// Whether it replaces the points, by way of `new_cloud`. Every such stage but the first gets
  /// its points in the workspace.
  virtual bool makes_cloud() const { return false; }

  /// Adds its sections, for each frame.
  virtual void plan(FramePlan& /*plan*/) const {}

  /// Asks for its working memory.
  virtual void reserve(Workspace& /*space*/) {}

  /// Fills that memory, once all stages have asked.
  virtual void prepare(Workspace& /*space*/) {}

  virtual void run(FrameWork& work) = 0;
};

/// What stages are made from. Its references outlive them.
struct StageSetup {
  const Recipe& recipe;
  const Sources& sources;
  FrameLimits limits;   ///< Over all sensors and the whole window.
  ImageSource* images;  ///< For the recipe's camera; may be null.
};

}  // namespace lidard
