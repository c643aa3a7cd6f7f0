#pragma once

#include <random>

#include "daemon/sim/scanner.hpp"
#include "tests/bench/report.hpp"
#include "tests/support/process.hpp"

namespace lidard::bench {

struct Options {
  double seconds = 5;           ///< For each live measurement.
  std::string device;           ///< Of this run of a part.
  std::string baseline_kernel;  ///< A path, or empty.
  std::string peer;             ///< A program that times other libraries, or empty.
  std::uint32_t seed = std::random_device()();

  Nanos duration() const { return from_seconds(seconds); }
  bool is_host() const { return device == "host"; }

  /// Where the sensor stands in the yard, and how many of its returns are empty, by the seed.
  sim::Optics optics() const;
  /// The same for lidar-sim.
  test::Words scene() const;

  /// What `peer WORDS...` prints: its name for the peer, then microseconds. Nothing without a peer.
  std::optional<Baseline> time_peer(test::Words words) const;
};

/// The share of a core, in percent, that a CPU clock shows over some work.
double cpu_percent(clockid_t clock, const std::function<void()>& work);

/// Counts every thread of the process. Throws if there is none.
clockid_t cpu_clock(pid_t pid);

// The parts.
void live(const Options& options, Report& report);
void scale(const Options& options, Report& report);
void streams(const Options& options, Report& report);
void events(const Options& options, Report& report);
void kernels(const Options& options, Report& report);
void stages(const Options& options, Report& report);
void camera(const Options& options, Report& report);
void files(const Options& options, Report& report);
void readers(const Options& options, Report& report);
void bridge(const Options& options, Report& report);
void ros_loss(const Options& options, Report& report);

}  // namespace lidard::bench
