#pragma once

#include "daemon/pipeline/collator.hpp"
#include "daemon/pipeline/window.hpp"
#include "daemon/pipeline/workspace.hpp"

namespace lidard {

/// The collated points of a window, on the device.
class History {
 public:
  History(Workspace& space, Window& window, const Recipe& recipe, std::size_t sources);

  /// Adds the part to the window, and collates its slots into its place. The sensors' parts share
  /// one wait for their counts.
  void store(Collator& collator, const Batch& batch, std::uint32_t source, Window::Part part);

  /// Fills in the counts of all parts. Returns how many returns were filtered since the last call.
  std::uint32_t count_stored();

  /// Writes the window's points in time order. With knots, it deskews them.
  void gather(const Window::Contents& contents, std::vector<kernel::Rotation> knots,
              const Points& to);

 private:
  void wait_for_counts();

  Workspace& space_;
  Window& window_;
  std::vector<Window::Part*> uncounted_;  ///< By source; may be null.
  std::uint32_t filtered_ = 0;
  std::vector<kernel::Cloud> clouds_;
  std::uint32_t tallies_at_;
  std::uint32_t runs_at_;
  std::uint32_t knots_at_;
  std::uint32_t cursors_at_ = 0;
  // The device reads these some time after `gather`.
  std::vector<kernel::Run> runs_;
  std::vector<kernel::Rotation> knots_;
};

}  // namespace lidard
