#include <fmt/core.h>

#include <map>

#include "kernels/opencl_api.hpp"

namespace lidard {
namespace {

constexpr std::size_t group_size = 128;  // COLUMNS in opencl_compaction.cl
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
  explicit OpenClDevice(const cl::Device& device)
      : name_(device.getInfo<CL_DEVICE_NAME>()),
        context_(device),
        plain_queue_(context_, device),
        timed_queue_(context_, device, CL_QUEUE_PROFILING_ENABLE),
        program_(build_program(context_, device)),
        counts_(context_, CL_MEM_READ_WRITE, max_groups * sizeof(cl_uint)) {}

  const std::string& name() const override { return name_; }
  bool is_host() const override { return false; }

  std::unique_ptr<Buffer> share(std::span<std::byte> memory) override {
    std::unique_ptr<Buffer> buffer;
    guarded([&] {
      buffer = std::make_unique<OpenClBuffer>(context_, memory);
      // Drivers allocate at first use, which would otherwise be in a frame's time.
      plain_queue_.enqueueMigrateMemObjects({handle_of(*buffer)}, 0);
      plain_queue_.finish();
    });
    return buffer;
  }

  void begin(bool timed) override {
    timed_ = timed;
    events_.clear();
  }

  void upload(Buffer& buffer, std::size_t bytes) override {
    guarded([&] {
      queue().enqueueWriteBuffer(handle_of(buffer), CL_FALSE, 0, bytes, buffer.memory().data(),
                                 nullptr, event(&StageTimes::upload));
    });
  }

  void download(Buffer& buffer, std::size_t offset, std::size_t bytes) override {
    guarded([&] {
      queue().enqueueReadBuffer(handle_of(buffer), CL_FALSE, offset, bytes,
                                buffer.memory().data() + offset, nullptr,
                                event(&StageTimes::download));
    });
  }

  StageTimes wait() override {
    StageTimes times;
    guarded([&] {
      queue().finish();  // An event callback instead costs NVIDIA's driver 18 ms and a core.
      for (const auto& [stage, event] : events_) {
        times.*stage += Nanos(event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                              event.getProfilingInfo<CL_PROFILING_COMMAND_START>());
      }
    });
    return times;
  }

 private:
  using Stage = Nanos StageTimes::*;

  void run_compaction(const Compaction<void>& compaction, kernel::Pass pass,
                      std::span<const std::byte> job, Buffer& input, Buffer& output) override {
    guarded([&] {
      auto& [count, write] = kernels_[compaction.name];
      if (write() == nullptr) {
        count = cl::Kernel(program_, fmt::format("{}_count", compaction.name).c_str());
        write = cl::Kernel(program_, fmt::format("{}_write", compaction.name).c_str());
      }
      const std::size_t groups = std::min<std::size_t>(pass.end_row - pass.first_row, max_groups);
      const auto launch = [&](cl::Kernel& entry, Stage stage) {
        entry.setArg(0, pass);
        entry.setArg(1, handle_of(input));
        entry.setArg(2, counts_);
        queue().enqueueNDRangeKernel(entry, cl::NullRange, groups * group_size, group_size, nullptr,
                                     event(stage));
      };
      launch(count, &StageTimes::compact);
      write.setArg(3, job.size(), job.data());
      write.setArg(4, handle_of(output));
      launch(write, &StageTimes::collate);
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

  cl::Event* event(Stage stage) {
    return timed_ ? &events_.emplace_back(stage, cl::Event()).second : nullptr;
  }

  std::string name_;
  cl::Context context_;
  cl::CommandQueue plain_queue_;
  cl::CommandQueue timed_queue_;  ///< Merely having profiling on slows a queue.
  cl::Program program_;
  cl::Buffer counts_;
  std::map<const char*, std::pair<cl::Kernel, cl::Kernel>> kernels_;
  std::vector<std::pair<Stage, cl::Event>> events_;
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
    return std::make_unique<OpenClDevice>(device);
  } catch (const cl::Error& error) {
    throw_failure(error);
  }
}

}  // namespace lidard
