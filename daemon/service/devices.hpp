#pragma once

#include "kernels/device.hpp"

namespace lidard {

/// Chooses and tests a device, and logs those that fail.
std::unique_ptr<Device> open_device(const std::string& wish);

/// `lidard devices`: tests each device and prints a table.
void print_devices();

}  // namespace lidard
