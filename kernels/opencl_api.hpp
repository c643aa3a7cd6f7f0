// OpenCL 1.2 through its C++ bindings, with errors as exceptions.
#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include "kernels/device.hpp"

namespace lidard {

/// Of every platform; empty if no driver is installed.
std::vector<cl::Device> opencl_devices();

/// Builds the kernels, which takes seconds unless the driver has them cached.
std::unique_ptr<Device> make_opencl_device(const cl::Device& device);

/// The text of kernels/cl, in dependency order.
extern const char* const opencl_source;

}  // namespace lidard
