#pragma once

#include "daemon/assembly/assembler.hpp"
#include "daemon/pipeline/recipe.hpp"
#include "shm_protocol/ring_writer.hpp"

namespace lidard {

struct StreamPlan {
  Recipe recipe;
  Sources sources;
  Nanos grace = AssemblyRules().grace;
  bool wait_for_device = false;  ///< Instead of dropping frames; for data that can wait.

  /// Throws std::invalid_argument, with the figures, if a frame could be too large.
  std::size_t frame_bytes() const;
};

/// All but the names and the order. `slots` is how many frames readers can find. Throws
/// std::invalid_argument, with the figures, if the ring or a frame would be too large.
RingSpec point_ring(const StreamPlan& plan, std::optional<std::uint32_t> slots = {});

}  // namespace lidard
