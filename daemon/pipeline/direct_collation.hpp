#pragma once

#include "daemon/assembly/batch.hpp"
#include "daemon/pipeline/collator.hpp"
#include "daemon/pipeline/frame_format.hpp"
#include "daemon/pipeline/workspace.hpp"

namespace lidard {

/// Collates one batch straight into its frame, in one step or several, each on any device.
class DirectCollation {
 public:
  explicit DirectCollation(const FrameFormat& format) : format_(format) {}

  /// Goes on from the slots that are done, and waits for the points. The first step plans the frame
  /// for `room`.
  void extend(Collator& collator, const Batch::Front& front, FrameLimits room, Workspace& space,
              std::span<std::byte> frame);

  std::uint32_t slots_done() const { return slots_done_; }
  const Outline& outline() const { return outline_; }

  /// Gives the counts of all steps. The next step begins another frame.
  kernel::Tally end() {
    slots_done_ = 0;
    return std::exchange(tally_, {});
  }

 private:
  void download(Device& device, Buffer& frame, std::uint32_t most_points) const;

  const FrameFormat& format_;
  Outline outline_;
  std::uint32_t slots_done_ = 0;
  kernel::Tally tally_{};
};

}  // namespace lidard
