#pragma once

#include "daemon/pipeline/collator.hpp"
#include "daemon/pipeline/window.hpp"
#include "daemon/pipeline/workspace.hpp"

namespace lidard {

/// The collated points of a window, on the device.
class History {
 public:
  History(Workspace& space, const Window& window, const Recipe& recipe, std::size_t sources);

  /// Collates the part's slots into its place, and waits for the counts.
  kernel::Tally store(Collator& collator, const Batch& batch, std::uint32_t source,
                      const Window::Part& part);

  /// Writes the window's points in time order. With knots, it deskews them.
  void gather(const Window::Contents& contents, std::vector<kernel::Rotation> knots,
              const Points& to);

 private:
  Workspace& space_;
  const Window& window_;
  std::vector<kernel::Cloud> clouds_;
  std::uint32_t tally_at_;
  std::uint32_t runs_at_;
  std::uint32_t knots_at_;
  std::uint32_t cursors_at_ = 0;
  // The device reads these some time after `gather`.
  std::vector<kernel::Run> runs_;
  std::vector<kernel::Rotation> knots_;
};

}  // namespace lidard
