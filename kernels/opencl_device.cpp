#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "kernels/opencl_api.hpp"

namespace lidard {
namespace {

constexpr std::size_t group_size = kernel::max_columns;
constexpr std::size_t max_groups = 1024;

[[noreturn]] void throw_failure(const cl::Error& error) {
  throw std::runtime_error(
      fmt::format("{} failed with OpenCL error {}", error.what(), error.err()));
}

/// Wraps the host's own pages. A discrete GPU pins them and copies by DMA; on a device that shares
/// the host's memory, reading or writing a buffer at its own address moves nothing.
struct OpenClBuffer final : Buffer {
  OpenClBuffer(const cl::Context& context, std::span<std::byte> pages)
      : Buffer(pages),
        handle(context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, pages.size(), pages.data()) {}
  OpenClBuffer(const cl::Context& context, std::size_t bytes)
      : Buffer({}), handle(context, CL_MEM_READ_WRITE, bytes) {}

  cl::Buffer handle;
};

const cl::Buffer& handle_of(Buffer& buffer) { return static_cast<OpenClBuffer&>(buffer).handle; }

cl::Program build_program(const cl::Context& context, const cl::Device& device) {
  std::string options = "-cl-std=CL1.2";
  if ((device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) {
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  }
  cl::Program program(context, opencl_source);
  try {
    program.build(options.c_str());
  } catch (const cl::BuildError&) {
    throw std::runtime_error("the kernels do not build: " +
                             program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device));
  }
  return program;
}

class OpenClDevice final : public Device {
 public:
  OpenClDevice(cl::Device device, cl::Context context, cl::Program program)
      : device_(std::move(device)),
        name_(device_.getInfo<CL_DEVICE_NAME>()),
        context_(std::move(context)),
        plain_queue_(context_, device_),
        timed_queue_(context_, device_, CL_QUEUE_PROFILING_ENABLE),
        program_(std::move(program)),
        counts_(context_, CL_MEM_READ_WRITE, max_groups * sizeof(cl_uint2)) {}

  const std::string& name() const override { return name_; }
  bool is_host() const override { return false; }
  std::uint32_t lanes() const override { return kernel::device_lanes; }

  std::unique_ptr<Device> twin() const override {
    try {
      return std::make_unique<OpenClDevice>(device_, context_, program_);
    } catch (const cl::Error& error) {
      throw_failure(error);
    }
  }

  std::unique_ptr<Buffer> share(std::span<std::byte> memory) override {
    return make_buffer(memory);
  }
  std::unique_ptr<Buffer> allocate(std::size_t bytes) override { return make_buffer(bytes); }

  void begin(bool timed) override {
    timed_ = timed;
    events_.clear();
    times_ = {};
  }

  void wait() override {
    guarded([&] {
      queue().finish();  // An event callback instead costs NVIDIA's driver 18 ms and a core.
      for (const auto& [stage, event] : events_) {
        times_[stage] += Nanos(event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                               event.getProfilingInfo<CL_PROFILING_COMMAND_START>());
      }
      events_.clear();
    });
  }

  void write(Buffer& buffer, std::size_t offset, std::span<const std::byte> from) override {
    if (!from.empty()) {
      guarded([&] {
        queue().enqueueWriteBuffer(handle_of(buffer), CL_FALSE, offset, from.size(), from.data(),
                                   nullptr, event("upload"));
      });
    }
  }

  void read(Buffer& buffer, std::size_t offset, std::span<std::byte> to) override {
    if (!to.empty()) {
      guarded([&] {
        queue().enqueueReadBuffer(handle_of(buffer), CL_FALSE, offset, to.size(), to.data(),
                                  nullptr, event("download"));
      });
    }
  }

  void fill(Buffer& buffer, std::size_t offset, std::size_t bytes, std::uint8_t value) override {
    if (bytes > 0) {
      guarded([&] {
        queue().enqueueFillBuffer(handle_of(buffer), cl_uint{value * 0x01010101U}, offset, bytes,
                                  nullptr, event(stage_));
      });
    }
  }

 private:
  template <class Source>
  std::unique_ptr<Buffer> make_buffer(Source source) {
    std::unique_ptr<Buffer> buffer;
    guarded([&] {
      buffer = std::make_unique<OpenClBuffer>(context_, source);
      // Drivers allocate at first use, which would otherwise be in a frame's time.
      plain_queue_.enqueueMigrateMemObjects({handle_of(*buffer)}, 0);
      plain_queue_.finish();
    });
    return buffer;
  }

  void run_map(std::string_view kernel, const Arguments& arguments, kernel::uint items) override {
    launch({kernel, "map"}, arguments, (items + group_size - 1) / group_size, stage_, items);
  }

  void run_compaction(std::string_view kernel, const Arguments& arguments,
                      kernel::Pass pass) override {
    const auto groups = std::clamp<std::size_t>(pass.end_row - pass.first_row, 1, max_groups);
    launch({kernel, "count"}, arguments, groups, stage_ == "collate" ? "compact" : stage_, pass,
           counts_);
    launch({kernel, "write"}, arguments, groups, stage_, pass, counts_);
  }

  template <class... More>
  void launch(std::pair<std::string_view, std::string_view> name, const Arguments& arguments,
              std::size_t groups, std::string_view stage, const More&... more) {
    guarded([&] {
      entry_name_.assign(name.first).append("_").append(name.second);
      cl::Kernel& entry = kernels_[entry_name_];
      if (entry() == nullptr) {
        entry = cl::Kernel(program_, entry_name_.c_str());
      }
      cl_uint place = 0;
      entry.setArg(place++, arguments.job.size(), arguments.job.data());
      entry.setArg(place++, handle_of(arguments.in));
      entry.setArg(place++, handle_of(arguments.out));
      (entry.setArg(place++, more), ...);
      queue().enqueueNDRangeKernel(entry, cl::NullRange, groups * group_size, group_size, nullptr,
                                   event(stage));
    });
  }

  /// After an error, lets the queued steps end, so that none writes to memory that is in use again.
  template <class Step>
  void guarded(const Step& step) {
    try {
      step();
    } catch (const cl::Error& error) {
      ::clFinish(queue()());
      throw_failure(error);
    }
  }

  cl::CommandQueue& queue() { return timed_ ? timed_queue_ : plain_queue_; }

  cl::Event* event(std::string_view stage) {
    return timed_ ? &events_.emplace_back(stage, cl::Event()).second : nullptr;
  }

  cl::Device device_;
  std::string name_;
  cl::Context context_;
  cl::CommandQueue plain_queue_;
  cl::CommandQueue timed_queue_;  ///< Merely having profiling on slows a queue.
  cl::Program program_;
  cl::Buffer counts_;
  std::map<std::string, cl::Kernel> kernels_;
  std::string entry_name_;  ///< A member, so that a launch allocates nothing.
  std::vector<std::pair<std::string_view, cl::Event>> events_;
  bool timed_ = false;
};

}  // namespace

std::vector<cl::Device> opencl_devices() {
  std::vector<cl::Platform> platforms;
  try {
    cl::Platform::get(&platforms);
  } catch (const cl::Error&) {
    return {};  // The loader reports having no driver as an error.
  }
  std::vector<cl::Device> all;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    try {
      platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    } catch (const cl::Error&) {
      continue;  // A driver without its hardware must not hide the others.
    }
    all.insert(all.end(), devices.begin(), devices.end());
  }
  return all;
}

std::unique_ptr<Device> make_opencl_device(const cl::Device& device) {
  try {
    const cl::Context context(device);
    return std::make_unique<OpenClDevice>(device, context, build_program(context, device));
  } catch (const cl::Error& error) {
    throw_failure(error);
  }
}

}  // namespace lidard
