#include "daemon/service/device_keeper.hpp"

namespace lidard {
namespace {

constexpr Nanos stuck_after = 3s;

}  // namespace

DeviceKeeper::DeviceKeeper(const std::string& wish, HangMarker& marker, const Opener& opener)
    : marker_(marker),
      avoids_opencl_(marker.is_set() && wish != "host"),
      compute_(open(wish, opener)) {}

std::unique_ptr<Device> DeviceKeeper::open(const std::string& wish, const Opener& opener) {
  marker_.set(true);  // A driver can hang or crash as soon as it is loaded.
  std::unique_ptr<Device> device = opener(avoids_opencl_ ? "host" : wish);
  marker_.set(avoids_opencl_);
  name_ = device->name();
  return device;
}

bool DeviceKeeper::look(Nanos now, std::vector<Problem>& problems) {
  const bool is_stuck = now - compute_.busy_since() > stuck_after;
  marker_.set(is_stuck || avoids_opencl_);
  if (is_stuck) {
    problems.push_back({"device stuck", Severity::error,
                        "device " + name_ +
                            " does not answer, and no point frames come; under systemd lidard "
                            "will restart on the host device"});
  }
  if (avoids_opencl_) {
    problems.push_back({"device avoided", Severity::warning,
                        "the OpenCL device hung in the last run, so frames are computed on the "
                        "host; restart the service to try it again"});
  }
  if (const std::string failure = compute_.failure(); !failure.empty()) {
    problems.push_back({"device failed", Severity::warning,
                        "device " + name_ + " failed: " + failure +
                            "; frames are computed on the host; restart lidard to try it again"});
  }
  return is_stuck;
}

}  // namespace lidard
