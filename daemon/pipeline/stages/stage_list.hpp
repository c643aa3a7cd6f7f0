#pragma once

#include "daemon/pipeline/stages/stage.hpp"

namespace lidard {

/// Gives null if the recipe does not ask for its stage.
using StageMaker = std::unique_ptr<Stage>(const StageSetup&);

StageMaker decode_stage, window_stage, scan_stage, voxel_stage, mesh_stage, camera_stage,
    reflectivity_stage, sensors_stage;

/// All stages, in the order in which they run.
inline constexpr std::array stage_list{
    decode_stage,  // One sensor's period, straight into the frame; or else:
    window_stage,  // several sensors or periods, in time order and deskewed.
    scan_stage,    //
    voxel_stage,   //
    mesh_stage,    //
    camera_stage,  //
    reflectivity_stage, sensors_stage};

}  // namespace lidard
