// The running daemon with simulated sensors, and readers of its streams.
#pragma once

#include "tests/bench/bench.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::bench {

struct Load {
  int sensors = 1;
  std::string mode = "first";
  std::string model = "Avia";

  std::string text() const;
  /// Their streams are named by `sensor_name`.
  std::string config() const;
  /// One process makes only so many points a second.
  std::vector<std::unique_ptr<test::Process>> start(const test::Sandbox& sandbox,
                                                    const Options& options,
                                                    const test::Words& more = {}) const;
};

inline std::string sensor_name(int index) { return "s" + std::to_string(index); }

struct Reading {
  Samples latency;  ///< From the kernel's receipt of a frame's last datagram to holding its copy.
  double cpu = 0;   ///< The daemon's.
  double datagrams_per_s = 0;
  std::uint64_t lost = 0, dropped_frames = 0;
};

/// It returns once every sensor streams.
struct Rig {
  Rig(const Load& load, const Options& options, const std::string& more_config = "");

  /// With a reader on a thread of its own for each name.
  Reading read(const test::Words& streams, Nanos duration) const;
  /// The sensors' own streams, each that many times.
  test::Words own_streams(int readers = 1, const std::string& ending = "") const;

  int sensors;
  test::Sandbox sandbox;
  test::Process daemon;
  std::vector<std::unique_ptr<test::Process>> sims;
};

}  // namespace lidard::bench
