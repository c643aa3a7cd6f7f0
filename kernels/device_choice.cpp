#include "kernels/device_choice.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cstring>

#include "kernels/host_device.hpp"
#include "kernels/opencl_api.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

using Kind = DeviceOffer::Kind;

DeviceOffer host_offer() { return {Kind::host, "host", make_host_device}; }

bool is_word(const std::string& wish, const char* word) {
  return ::strcasecmp(wish.c_str(), word) == 0;
}

bool fits(const DeviceOffer& offer, const std::string& wish) {
  if (is_word(wish, "auto")) {
    return offer.kind != Kind::other_opencl;
  }
  if (is_word(wish, "gpu")) {
    return offer.kind == Kind::gpu;
  }
  if (is_word(wish, "opencl")) {
    return offer.kind != Kind::host;
  }
  return ::strcasestr(offer.name.c_str(), wish.c_str()) != nullptr;
}

}  // namespace

std::vector<DeviceOffer> find_devices() {
  std::vector<DeviceOffer> offers;
  for (const cl::Device& device : opencl_devices()) {
    const bool gpu = (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
    const cl::Platform platform(device.getInfo<CL_DEVICE_PLATFORM>());
    offers.push_back({gpu ? Kind::gpu : Kind::other_opencl,
                      fmt::format("{} ({})", device.getInfo<CL_DEVICE_NAME>(),
                                  platform.getInfo<CL_PLATFORM_NAME>()),
                      // Root devices live as long as their platform.
                      [id = device()] { return make_opencl_device(cl::Device(id)); }});
  }
  offers.push_back(host_offer());
  std::ranges::stable_sort(offers, {}, &DeviceOffer::kind);
  return offers;
}

ChosenDevice choose_device(const std::string& wish, const std::vector<DeviceOffer>& offers,
                           const Trial& trial) {
  std::vector<std::string> failures;
  std::vector<std::string> names;
  for (const DeviceOffer& offer : offers) {
    names.push_back(offer.name);
    if (!fits(offer, wish)) {
      continue;
    }
    try {
      std::unique_ptr<Device> device = offer.open();
      if (trial) {
        trial(*device);
      }
      return {std::move(device), failures};
    } catch (const std::runtime_error& error) {
      failures.push_back(offer.name + ": " + error.what());
    }
  }
  if (failures.empty()) {
    throw std::runtime_error(fmt::format("no device fits {}; this machine has: {}", quote(wish),
                                         fmt::join(names, ", ")));
  }
  throw std::runtime_error(
      fmt::format("no device that fits {} works: {}", quote(wish), fmt::join(failures, "; ")));
}

ChosenDevice choose_device(const std::string& wish, const Trial& trial) {
  return choose_device(wish, is_word(wish, "host") ? std::vector{host_offer()} : find_devices(),
                       trial);
}

}  // namespace lidard
