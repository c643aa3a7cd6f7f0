// One frame from host memory to a ring's slot, on each device and with the baseline kernel.
#include <fmt/core.h>

#include <functional>
#include <thread>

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

Timings time_pipeline(Device& device, FrameInput& input) {
  FrameMaker maker(device, input);
  return time_work([&] { maker.publish(); }, [&] { maker.warm_up(); });
}

/// As the daemon does it on a GPU, with all but the last 4 ms collated beforehand.
Samples time_rest(Device& device, FrameInput& input) {
  FrameMaker maker(device, input);
  return time_work([&] { maker.publish(); }, [&] { maker.start(10); }).warmed;
}

Timings time_transfers(Device& device, const FrameInput& input) {
  const Batch& batch = *input.slice.pieces.front().batch;
  const std::size_t frame_bytes = plan_frame(point_sections, batch.returns()).frame_size();
  const auto from = device.share(batch.memory()->bytes());
  const auto to = device.share(input.ring.slot(0));
  const auto move = [&](std::size_t up, std::size_t down) {
    device.begin(false);
    device.upload(*from, up);
    device.download(*to, 0, down);
    device.wait();
  };
  return time_work([&] { move(batch.used_bytes(), frame_bytes); }, [&] { move(64, 64); });
}

}  // namespace

void kernels(const Options& options, Report& report) {
  const std::unique_ptr<Device> device = one_core_or(options.device);
  for (const std::uint32_t datagrams : {25U, 100U, 250U, 2500U, 6400U}) {
    FrameInput input(options, {}, datagrams);
    const std::string size = fmt::format("{} returns", datagrams * 96);
    const Timings own = time_pipeline(*device, input);
    report.add({"a frame, after its last datagram", size, time_rest(*device, input)});
    const auto add = [&](const std::string& name, const Timings& other,
                         std::optional<double> max_ratio) {
      for (const auto& [what, samples] : {std::pair("cold", &Timings::cold),
                                          {"warmed", &Timings::warmed},
                                          {"back to back", &Timings::back_to_back}}) {
        report.add({fmt::format("a frame, {}", what), size, own.*samples,
                    name.empty() ? std::nullopt
                                 : std::optional(Baseline{name, (other.*samples).median_us()}),
                    max_ratio && samples == &Timings::warmed
                        ? std::optional(Target{Target::ratio_at_most, *max_ratio})
                        : std::nullopt});
      }
    };
    if (device->is_host()) {
      add("", own, {});
      continue;
    }
    add("moving its bytes", time_transfers(*device, input),
        datagrams == 6400 ? std::optional(1.25) : std::nullopt);
    if (!options.baseline_kernel.empty() && (datagrams == 250 || datagrams == 6400)) {
      test::BaselineKernel kernel(options.baseline_kernel, input.traffic);
      const Work run = [&] { kernel.run(); };
      add("baseline kernel", time_work(run, run),
          datagrams == 250 ? std::optional(0.25) : std::nullopt);
    }
  }
}

}  // namespace lidard::bench
