#include "daemon/service/device_keeper.hpp"

#include <spdlog/spdlog.h>

namespace lidard {
namespace {

constexpr Nanos stuck_after = 3s;

}  // namespace

DeviceKeeper::Opening DeviceKeeper::begin_opening(const std::string& wish) {
  const bool avoids = avoids_opencl_ && !has_adopted_ && wish != "host";
  Opening opening{avoids ? "host" : wish, avoids, std::make_shared<bool>()};
  opening_ = opening.token;
  marker_.set(true);
  return opening;
}

void DeviceKeeper::adopt(Opening opening) {
  compute_.replace_device(std::move(opening.device));
  avoids_opencl_ = opening.avoids_opencl;
  has_adopted_ = true;
  marker_.set(avoids_opencl_);
  spdlog::info("computing on device {}", compute_.device_name());
}

bool DeviceKeeper::look(Nanos now, std::vector<Problem>& problems) {
  const bool is_stuck = now - compute_.busy_since() > stuck_after;
  marker_.set(is_stuck || avoids_opencl_ || !opening_.expired());
  if (is_stuck) {
    problems.push_back({"device stuck", Severity::error,
                        "device " + compute_.device_name() +
                            " does not answer, and no point frames come; under systemd lidard "
                            "will restart on the host device"});
  }
  if (avoids_opencl_) {
    problems.push_back({"device avoided", Severity::warning,
                        "the OpenCL device hung in the last run, so frames are computed on the "
                        "host; restart the service to try it again"});
  }
  return is_stuck;
}

}  // namespace lidard
