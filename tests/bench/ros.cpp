// What the ROS 2 bridge costs, and what its subscribers lose.
#include <fmt/format.h>

#include <sstream>

#include "tests/bench/bench.hpp"
#include "tests/support/process.hpp"

namespace lidard::bench {
namespace {

/// What one of the bridge's scripts prints.
std::istringstream run_script(const std::string& name, test::Words arguments) {
  arguments.insert(arguments.begin(),
                   {test::program("../venv/bin/python"), BENCH_SOURCES "/" + name});
  test::Process script(arguments, {"PYTHONPATH=" BENCH_SOURCES "/../python"});
  if (script.wait(2h) != 0) {
    throw std::runtime_error(script.err());
  }
  return std::istringstream(script.out());
}

}  // namespace

void ros_loss(const Options& options, Report& report) {
  for (const char* distribution : {"jazzy", "kilted"}) {
    for (const auto& [busy_cores, profile] :
         {std::pair(0, "default"), {1, "default"}, {2, "default"}, {2, "profile"}}) {
      double ours = 0;
      double theirs = 0;
      run_script("ros_loss.py", {fmt::format("{:.0f}", 10.0 * options.seconds), distribution,
                                 std::to_string(busy_cores), profile}) >>
          ours >> theirs;
      report.add({fmt::format("HAP clouds lost by {} with the {} socket", distribution, profile),
                  fmt::format("{} busy cores", busy_cores),
                  {ours, "%"},
                  Baseline{"from rclpy", theirs},
                  Target{Target::at_most, busy_cores == 0 ? 1 : theirs}});
    }
  }
}

void bridge(const Options& options, Report& report) {
  for (const auto& [topics, model, count] : std::vector<std::tuple<std::string, std::string, int>>{
           {"none", "Avia", 1},
           {"PointCloud2", "Avia", 1},
           {"PointCloud2,CustomMsg", "Mid-40", 1},
           {"PointCloud2,CustomMsg", "Avia", 1},
           {"PointCloud2,CustomMsg", "Avia", 10},
           {"Imu", "Avia", 1}}) {
    test::Words command = options.scene();
    command.insert(command.begin(), {std::to_string(options.seconds), topics, "--model", model,
                                     "--count", std::to_string(count)});
    const bool has_target = topics == "PointCloud2,CustomMsg" && model == "Avia" && count == 1;
    report.add({"CPU for " + topics,
                fmt::format("{} {}", count, model),
                {std::stod(run_script("bridge.py", command).str()), "%"},
                {},
                has_target ? std::optional(Target{Target::at_most, 1}) : std::nullopt});
  }
}

}  // namespace lidard::bench
