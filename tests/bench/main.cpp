#include <fmt/format.h>

#include <thread>

#include "client_lib/cli/program.hpp"

#include "tests/bench/bench.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::bench {
namespace {

struct Part {
  std::string name;
  void (*measure)(const Options&, Report&);
  bool uses_device = true;
};

/// Those that load OpenCL here come last: Khronos's loader cuts up the variable that lists the
/// drivers, and programs started later would find only the first.
std::vector<Part> all_parts() {
  return {{"live", live},
          {"scale", scale},
          {"streams", streams},
          {"events", events},
          {"files", files},
          {"readers", readers, false},
          {"bridge", bridge, false},
          {"ros-loss", ros_loss, false},
          {"kernels", kernels},
          {"stages", stages},
          {"camera", camera}};
}

void measure_process(pid_t pid, const Options& options, Report& report) {
  const double cpu =
      cpu_percent(cpu_clock(pid), [&] { std::this_thread::sleep_for(options.duration()); });
  report.begin(fmt::format("process {}", pid), "");
  report.add({"CPU", "", {cpu, "%"}});
  report.add({"memory", "", {test::Footprint(pid).resident_mib, "MiB"}});
}

void measure_part(const Part& part, const test::Words& devices, Options options, Report& report) {
  for (const std::string& device : part.uses_device ? devices : test::Words{""}) {
    options.device = device;
    report.begin(part.name, device);
    part.measure(options, report);
  }
}

}  // namespace
}  // namespace lidard::bench

// NOLINTNEXTLINE(bugprone-exception-escape): CLI11 throws here only if these lines are wrong
int main(int argc, char** argv) {
  using namespace lidard;
  CLI::App app("Measures lidard beside its baselines. Keep the machine otherwise idle.",
               "lidard-bench");
  const std::vector<bench::Part> parts = bench::all_parts();
  test::Words names;
  std::ranges::transform(parts, std::back_inserter(names), &bench::Part::name);
  bench::Options options;
  options.baseline_kernel = test::real_data("baseline/collate.cl").value_or("");
  test::Words chosen;
  test::Words devices;
  std::string json;
  pid_t pid = 0;
  auto* part_option = app.add_option("PART", chosen, "Default: all")->check(CLI::IsMember(names));
  app.add_option("--device", devices, "May be repeated. Default: host, and gpu if there is one")
      ->allow_extra_args(false);
  app.add_option("--seconds", options.seconds, "For each live measurement; default 5")
      ->check(between(1, 3600));
  app.add_option("--seed", options.seed, "Of the simulated scene; default: a new one");
  app.add_option("--json", json, "Also write the rows to this file");
  app.add_option("--baseline-kernel", options.baseline_kernel, "Its OpenCL source")
      ->check(CLI::ExistingFile);
  app.add_option("--peer", options.peer,
                 "A program that times other libraries; see docs/performance.md")
      ->check(CLI::ExistingFile);
  app.add_option("--pid", pid,
                 "Measure only the CPU and memory of this process, such as another driver")
      ->check(CLI::PositiveNumber)
      ->excludes(part_option);

  return run_program(app, argc, argv, [&] {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    bench::Report report;
    const auto save = [&] {
      if (!json.empty()) {
        report.write_json(json, options.seed);
      }
    };
    if (pid != 0) {
      bench::measure_process(pid, options, report);
      save();
    } else {
      if (devices.empty()) {
        devices = test::run({"lidard", "devices"}).out.starts_with("gpu")
                      ? test::Words{"host", "gpu"}
                      : test::Words{"host"};
      }
      fmt::print(
          "Seed {}. Times are medians. CPU is in % of a core, over all threads. The ratio is of "
          "the figure to the baseline.\n",
          options.seed);
      for (const bench::Part& part : parts) {
        if (chosen.empty() || std::ranges::contains(chosen, part.name)) {
          bench::measure_part(part, devices, options, report);
          save();  // A later part may fail.
        }
      }
    }
    return 0;
  });
}
