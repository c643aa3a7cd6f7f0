#pragma once

#include "daemon/base/problem_log.hpp"
#include "daemon/pipeline/compute.hpp"
#include "daemon/service/hang_marker.hpp"

namespace lidard {

/// Keeps the daemon's device, and watches it for hangs. It belongs to the control thread.
class DeviceKeeper {
 public:
  /// A device on its way. While this exists, the hang marker is set, since a device's driver can
  /// hang or crash as soon as it is loaded.
  struct Opening {
    std::string wish;
    bool avoids_opencl;
    std::shared_ptr<bool> token;
    std::unique_ptr<Device> device;  ///< For the caller to open.
  };

  /// The device is the host until the first `adopt`.
  explicit DeviceKeeper(HangMarker& marker) : marker_(marker), avoids_opencl_(marker.is_set()) {}

  /// If the last run hung, the first wish becomes the host. A later one is tried.
  Opening begin_opening(const std::string& wish);
  void adopt(Opening opening);

  Compute& compute() { return compute_; }

  /// Adds the device's problems, and says whether it is stuck.
  bool look(Nanos now, std::vector<Problem>& problems);

 private:
  HangMarker& marker_;
  bool avoids_opencl_;
  bool has_adopted_ = false;
  std::weak_ptr<bool> opening_;
  Compute compute_{make_host_device()};
};

}  // namespace lidard
