// How long the daemon takes to start, to reload, and to get frames from a sensor that comes or
// returns.
#include <fmt/format.h>

#include <lidard/client.hpp>
#include <thread>

#include "shm_protocol/names.hpp"
#include "tests/bench/rig.hpp"
#include "tests/support/live_sources.hpp"

namespace lidard::bench {
namespace {

constexpr int event_rounds = 5;

Figure in_ms(const Samples& times) {
  Figure figure(times.median_us() / 1000, "ms");
  figure.worst = times.quantile_us(1) / 1000;
  return figure;
}

/// From `start` until the stream's segment is there.
Nanos time_until_stream(const test::Sandbox& sandbox, const std::string& stream, Nanos start) {
  while (!std::filesystem::exists(segment_path(segment_name(sandbox.instance(), stream)))) {
    if (steady_now() - start > test::patience) {
      throw std::runtime_error("the stream " + stream + " did not appear");
    }
    std::this_thread::sleep_for(100us);
  }
  return steady_now() - start;
}

void time_start_and_reload(const Load& load, const Options& options, Report& report) {
  Samples starts;
  Samples reloads;
  for (int round = 0; round < event_rounds; ++round) {
    const test::Sandbox sandbox;
    const std::string config =
        "grace_ms = 400\n" + load.config();  // As a Sandbox's reloads have it.
    const test::Words command = sandbox.daemon_command(config, {"--device", options.device});
    Nanos start = steady_now();
    const test::Process daemon(command);
    starts.add(time_until_stream(sandbox, sensor_name(load.sensors - 1), start));
    daemon.says("waiting for sensors");
    start = steady_now();
    sandbox.reload(daemon,
                   load.config() + "[[stream]]\nname = 'new'\nsensors = ['s0']\nvoxel_m = 0.1");
    reloads.add(time_until_stream(sandbox, "new", start));
  }
  report.add({"start, until the rings are there", load.text(), in_ms(starts)});
  report.add({"reload that adds a stream", load.text(), in_ms(reloads)});
}

void time_connections(const Options& options, Report& report) {
  constexpr Nanos cut_at = 500ms;
  Samples first;
  Samples after_outage;
  Samples after_reboot;
  for (int round = 0; round < 2 * event_rounds; ++round) {
    const test::Sandbox sandbox;
    const test::Process daemon(sandbox.daemon_command("[[sensor]]", {"--device", options.device}));
    daemon.says("waiting for sensors");
    Reader reader("", sandbox.instance());
    sim::UnitPlan plan{.address = sandbox.address(2),
                       .announce_to = sandbox.address(1),
                       .optics = options.optics(),
                       .head_start = round * 10ms};
    const bool reboots = round % 2 == 1;
    (reboots ? plan.power_cuts : plan.faults.outages).push_back({cut_at, 1s});
    const Nanos start = steady_now();
    const test::LiveUnits unit({plan});
    const auto first_frame_after = [&](Nanos time) {
      for (Frame frame; reader.read(frame, 10s) == Status::ok;) {
        if (steady_now() > time) {
          return steady_now() - time;
        }
      }
      throw std::runtime_error("no frame came: " + daemon.err());
    };
    first.add(first_frame_after(start));
    (reboots ? after_reboot : after_outage).add(first_frame_after(start + cut_at + 1s));
  }
  // The next frame boundary is at most a period away.
  report.add(
      {"announcement to first frame", "1 Avia", in_ms(first), {}, Target{Target::at_most, 100}});
  report.add({"frames after a 1 s outage",
              "1 Avia",
              in_ms(after_outage),
              {},
              Target{Target::at_most, 500}});
  report.add({"frames after a 1 s power cut",
              "1 Avia",
              in_ms(after_reboot),
              {},
              Target{Target::at_most, 500}});
}

}  // namespace

void events(const Options& options, Report& report) {
  for (const int sensors : {1, 4, 40}) {
    time_start_and_reload({sensors}, options, report);
  }
  time_connections(options, report);
}

}  // namespace lidard::bench
