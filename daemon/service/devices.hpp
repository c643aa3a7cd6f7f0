#pragma once

#include "kernels/device.hpp"

namespace lidard {

/// Chooses and tests a device, and logs the outcome.
std::unique_ptr<Device> open_device(const std::string& wish);

/// `lidard devices`: tests each device and prints a table.
void print_devices();

}  // namespace lidard
