// `lidard convert` from start to exit, on a short and a long capture.
#include <fmt/core.h>

#include "tests/bench/bench.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::bench {

void files(const Options& options) {
  fmt::print(
      "\nconvert on device {}, from start to exit, median of 5, in million points a second.\n"
      "capture      points     .pcd     .ply     .npz     .csv\n",
      options.device);
  const test::Sandbox sandbox;
  const std::string capture = sandbox.path("in.pcap");
  for (const char* seconds : {"1", "60"}) {
    test::run({"lidar-sim", "--pcap", capture, "--duration", seconds});
    std::string rates;
    double points = 0;
    for (const char* name : {"out.pcd", "out.ply", "out.npz", "out.csv"}) {
      Samples times;
      for (int round = 0; round < 5; ++round) {
        const Nanos start = steady_now();
        const test::Outcome outcome = test::run(
            {"lidard", "convert", capture, sandbox.path(name), "--device", options.device});
        times.add(steady_now() - start);
        if (outcome.status != 0) {
          throw std::runtime_error(outcome.err);
        }
        points = std::stod(outcome.err.substr(outcome.err.rfind("wrote ") + 6));
        std::filesystem::remove(sandbox.path(name));
      }
      rates += fmt::format("{:>9.1f}", points / times.median_us());
    }
    fmt::print("{:>5} s{:>12.0f}{}\n", seconds, points, rates);
  }
}

}  // namespace lidard::bench
