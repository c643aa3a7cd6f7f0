#pragma once

#include <functional>
#include <vector>

#include "kernels/device.hpp"

namespace lidard {

struct DeviceOffer {
  enum class Kind { gpu, other_opencl, host };

  Kind kind;
  std::string name;
  std::function<std::unique_ptr<Device>()> open;  ///< Not yet tested.
};

/// GPUs first, the host last.
std::vector<DeviceOffer> find_devices();

struct ChosenDevice {
  std::unique_ptr<Device> device;
  std::vector<std::string> failures;  ///< Of the devices that were tried before it.
};

/// A test of a device, which throws std::runtime_error if the device fails it.
using Trial = std::function<void(Device&)>;

/// The first device that fits `wish` (auto, gpu, opencl, host or part of a name, in any letter
/// case) and passes the trial. Throws if there is none.
ChosenDevice choose_device(const std::string& wish, const std::vector<DeviceOffer>& offers,
                           const Trial& trial = {});

/// The same among this machine's devices. For "host" no OpenCL driver is loaded.
ChosenDevice choose_device(const std::string& wish, const Trial& trial = {});

}  // namespace lidard
