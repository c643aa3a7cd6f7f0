// `lidard convert` and `lidard --replay`, from start to exit.
#include <fcntl.h>
#include <fmt/format.h>

#include <thread>

#include "daemon/capture/replay.hpp"
#include "tests/bench/bench.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::bench {
namespace {

constexpr int file_rounds = 3;

struct Run {
  explicit Run(const test::Words& command) {
    const Nanos start = steady_now();
    test::Process process(command);
    for (int turn = 1; process.wait(0s) < 0; ++turn) {
      // Looking often would take the second core from a long run.
      std::this_thread::sleep_for(turn < 100 ? 200us : 1ms);
      peak_mib = turn % 16 == 0 ? std::max(peak_mib, test::Footprint(process.pid()).resident_mib)
                                : peak_mib;
    }
    time = steady_now() - start;
    log = process.err();
    if (process.wait() != 0) {
      throw std::runtime_error(log);
    }
  }

  Nanos time;
  double peak_mib = 0;
  std::string log;
};

/// As `convert` does it, with no sync: the page cache is the limit.
Nanos time_plain_write(const std::string& path, std::uintmax_t bytes) {
  const std::vector<char> block(1U << 19U, 'x');
  const Nanos start = steady_now();
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  for (std::uintmax_t done = 0; done < bytes; done += block.size()) {
    if (::write(file.get(), block.data(), std::min<std::uintmax_t>(block.size(), bytes - done)) <
        0) {
      throw_errno("cannot write " + path);
    }
  }
  const Nanos time = steady_now() - start;
  std::filesystem::remove(path);
  return time;
}

/// Returns how many points the capture has.
double time_convert(const std::string& capture, const std::string& size, const std::string& ending,
                    const Options& options, Report& report) {
  const test::Sandbox sandbox;
  const std::string out = sandbox.path("out" + ending);
  Samples times;
  Samples writes;
  double points = 0;
  double peak_mib = 0;
  for (int round = 0; round < file_rounds; ++round) {
    const Run run({"lidard", "convert", capture, out, "--device", options.device});
    times.add(run.time);
    points = std::stod(run.log.substr(run.log.rfind("wrote ") + 6));
    peak_mib = std::max(peak_mib, run.peak_mib);
    const std::uintmax_t bytes = std::filesystem::file_size(out);
    std::filesystem::remove(out);
    writes.add(time_plain_write(out, bytes));
  }
  const bool is_long_pcd = ending == ".pcd" && points > 5e6;
  report.add({"convert to " + ending,
              size,
              {points / times.median_us(), "M/s"},
              ending == ".png"
                  ? std::nullopt
                  : std::optional(Baseline{"writing its bytes", points / writes.median_us()}),
              is_long_pcd && options.is_host() ? std::optional(Target{Target::at_least, 50})
                                               : std::nullopt});
  if (ending == ".pcd") {
    report.add({"  memory", size, {peak_mib, "MiB"}});
  }
  return points;
}

void time_capture(const std::string& capture, const std::string& size, const Options& options,
                  Report& report) {
  double points = 0;
  for (const char* ending : {".pcd", ".ply", ".npz", ".csv", ".png"}) {
    points = time_convert(capture, size, ending, options, report);
  }
  const test::Sandbox sandbox;
  Samples times;
  for (int round = 0; round < file_rounds; ++round) {
    times.add(Run(sandbox.daemon_command(
                      "", {"--device", options.device, "--replay", capture, "--speed", "1000"}))
                  .time -
              replay_linger);
  }
  report.add({"replay at full speed", size, {points / times.median_us(), "M/s"}});
}

}  // namespace

void files(const Options& options, Report& report) {
  const test::Sandbox sandbox;
  const std::string capture = sandbox.path("in.pcap");
  for (const std::string seconds : {"1", "6", "60"}) {
    test::Words command = options.scene();
    command.insert(command.begin(), {"lidar-sim", "--pcap", capture, "--duration", seconds});
    const Run simulation(command);
    time_capture(capture, seconds + " s of an Avia", options, report);
  }
  if (const auto real = test::real_data("captures/horizon.pcap")) {
    time_capture(*real, "a real Horizon", options, report);
  }
}

}  // namespace lidard::bench
