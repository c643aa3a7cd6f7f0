#pragma once

#include "daemon/log/problem_log.hpp"
#include "daemon/pipeline/compute.hpp"
#include "daemon/service/hang_marker.hpp"

namespace lidard {

/// Opens the daemon's device, and watches it for errors and hangs.
class DeviceKeeper {
 public:
  using Opener = std::function<std::unique_ptr<Device>(const std::string& wish)>;

  DeviceKeeper(const std::string& wish, HangMarker& marker, const Opener& opener);

  Compute& compute() { return compute_; }
  std::string device_name() const { return compute_.failure().empty() ? name_ : "host"; }

  /// Adds the device's problems, and says whether it is stuck.
  bool look(Nanos now, std::vector<Problem>& problems);

 private:
  std::unique_ptr<Device> open(const std::string& wish, const Opener& opener);

  HangMarker& marker_;
  bool avoids_opencl_;
  std::string name_;
  Compute compute_;
};

}  // namespace lidard
