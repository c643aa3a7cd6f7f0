#include "tests/support/baseline_kernel.hpp"

#include <fstream>

#include "kernels/opencl_api.hpp"
#include "kernels/pages.hpp"

namespace lidard::test {
namespace {

constexpr cl_uint stride = 1376;

cl::Device best_device() {
  const std::vector<cl::Device> devices = opencl_devices();
  for (const cl::Device& device : devices) {
    if ((device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0) {
      return device;
    }
  }
  return devices.at(0);
}

/// Its debug macro is variadic, which NVIDIA's compiler refuses.
std::string load_source(const std::string& path) {
  std::ifstream file(path);
  if (!file) {
    throw std::runtime_error("cannot read " + path);
  }
  std::string source;
  for (std::string line; std::getline(file, line);) {
    source += (line.starts_with("#define DBG_PRINTF") ? "#define DBG_PRINTF (void)" : line) + '\n';
  }
  return source;
}

}  // namespace

struct BaselineKernel::Parts {
  Parts(cl_uint datagram_count, cl_uint points_each)
      : datagrams(datagram_count),
        points(std::size_t{datagram_count} * points_each),
        input(std::size_t{datagrams} * stride),
        output(points * sizeof(lidard_point)) {}

  cl::Buffer wrap(const Pages& pages) const {
    return {context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, pages.bytes().size(),
            pages.bytes().data()};
  }

  cl_uint datagrams;
  std::size_t points;
  Pages input;
  Pages output;
  cl::Context context{best_device()};
  cl::CommandQueue queue{context};
  cl::Buffer from = wrap(input);
  cl::Buffer to = wrap(output);
  cl::Kernel kernel;
};

BaselineKernel::BaselineKernel(const std::string& path, const Traffic& traffic) {
  const gen1::DataType& type = gen1::data_types.at(traffic.at(0).bytes[9]);
  const cl_uint points_each = type.firings * type.returns;
  parts_ = std::make_unique<Parts>(traffic.size(), points_each);
  for (std::size_t i = 0; i < traffic.size(); ++i) {
    std::ranges::copy(traffic[i].bytes, parts_->input.at<std::uint8_t>(i * stride));
  }
  const cl::Program program(parts_->context, load_source(path));
  program.build("-w");
  cl::Kernel& kernel = parts_->kernel = cl::Kernel(program, "collate");
  kernel.setArg(0, parts_->from);
  kernel.setArg(1, parts_->to);
  kernel.setArg(2, stride);
  kernel.setArg(3, cl_uint{0});
  kernel.setArg(4, points_each);
  kernel.setArg(5, parts_->datagrams);
}

BaselineKernel::~BaselineKernel() = default;

std::span<const lidard_point> BaselineKernel::run() {
  const Parts& p = *parts_;
  p.queue.enqueueWriteBuffer(p.from, CL_FALSE, 0, p.input.bytes().size(), p.input.bytes().data());
  p.queue.enqueueNDRangeKernel(p.kernel, cl::NullRange, p.datagrams);
  p.queue.enqueueReadBuffer(p.to, CL_FALSE, 0, p.output.bytes().size(), p.output.bytes().data());
  p.queue.finish();
  return {p.output.at<lidard_point>(0), p.points};
}

Nanos BaselineKernel::kernel_time() {
  const cl::CommandQueue timed(parts_->context, CL_QUEUE_PROFILING_ENABLE);
  cl::Event event;
  timed.enqueueNDRangeKernel(parts_->kernel, cl::NullRange, parts_->datagrams, cl::NullRange,
                             nullptr, &event);
  timed.finish();
  return Nanos(event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
               event.getProfilingInfo<CL_PROFILING_COMMAND_START>());
}

}  // namespace lidard::test
