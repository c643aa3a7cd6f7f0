// One frame from host memory to a ring's slot, on each device and with the baseline kernel.
#include <fmt/core.h>

#include <functional>
#include <thread>

#include "kernels/device_choice.hpp"
#include "tests/bench/bench.hpp"
#include "tests/bench/frame_input.hpp"
#include "tests/support/baseline_kernel.hpp"

namespace lidard::bench {
namespace {

constexpr int rounds = 101;
constexpr Nanos rest = 20ms;
constexpr Nanos warm_up_lead = 500us;  // About what is left of the daemon's notice.

using Work = std::function<void()>;

struct Timings {
  Samples cold, warmed, back_to_back;
};

Timings time_work(const Work& work, const Work& warm_up) {
  Timings timings;
  const auto time = [&](Samples& samples) {
    const Nanos start = steady_now();
    work();
    samples.add(steady_now() - start);
  };
  work();
  for (int round = 0; round < rounds; ++round) {
    std::this_thread::sleep_for(rest);
    time(timings.cold);
    time(timings.back_to_back);
    std::this_thread::sleep_for(rest);
    warm_up();
    std::this_thread::sleep_for(warm_up_lead);
    time(timings.warmed);
  }
  return timings;
}

void print_row(const std::string& what, Timings timings, const std::string& note = "") {
  fmt::print("  {:<18}", what);
  for (Samples* samples : {&timings.cold, &timings.warmed, &timings.back_to_back}) {
    fmt::print("{:>9.0f} /{:>6.0f}", samples->median_us(), samples->p99_us());
  }
  fmt::print("  {}\n", note);
}

void time_pipeline(const std::string& label, Device& device, FrameInput& input) {
  Pipeline pipeline(device, input.plan.recipe, input.plan.sources);
  input.prepare(pipeline);
  const Timings timings = time_work([&] { input.publish(pipeline); }, [&] { pipeline.warm_up(); });
  print_row(label, timings, to_string(pipeline.stage_times()));
}

void time_transfers(Device& device, const FrameInput& input) {
  const Batch& batch = *input.slice.pieces.front().batch;
  const std::size_t frame_bytes = plan_frame(point_sections, batch.returns()).frame_size();
  const auto from = device.share(batch.memory());
  const auto to = device.share(input.ring.slot(0));
  const auto move = [&](std::size_t up, std::size_t down) {
    device.begin(false);
    device.upload(*from, up);
    device.download(*to, 0, down);
    device.wait();
  };
  print_row("its bytes alone",
            time_work([&] { move(batch.used_bytes(), frame_bytes); }, [&] { move(64, 64); }));
}

void time_baseline(const std::string& path, const FrameInput& input) {
  test::BaselineKernel kernel(path, input.traffic);
  const Timings timings = time_work([&] { kernel.run(); }, [&] { kernel.run(); });
  print_row("baseline kernel", timings,
            fmt::format("kernel {:.0f} µs", to_seconds(kernel.kernel_time()) * 1e6));
}

}  // namespace

void kernels(const Options& options) {
  const std::unique_ptr<Device> host = make_host_device();
  const std::unique_ptr<Device> opencl = choose_device("opencl").device;
  fmt::print(
      "\nOne whole frame, host memory to shared memory, p50 / p99 in µs. OpenCL is {}.\n"
      "Cold follows 20 ms of rest. Warmed also follows the tiny chain that the daemon runs just\n"
      "before a frame closes; the baseline gets a whole run as its warm-up.\n"
      "{:>37}{:>17}{:>17}\n",
      opencl->name(), "cold", "warmed", "back to back");
  for (const std::uint32_t datagrams : {25U, 100U, 250U, 750U, 6400U}) {
    FrameInput input({}, datagrams);
    fmt::print("{} returns\n", datagrams * 96);
    time_pipeline("lidard, host", *host, input);
    time_pipeline("lidard, OpenCL", *opencl, input);
    if (datagrams == 250 || datagrams == 6400) {
      time_transfers(*opencl, input);
      if (!options.baseline_kernel.empty()) {
        time_baseline(options.baseline_kernel, input);
      }
    }
  }
  if (options.baseline_kernel.empty()) {
    fmt::print("The baseline kernel is left out: name its file with --baseline-kernel.\n");
  }
}

}  // namespace lidard::bench
