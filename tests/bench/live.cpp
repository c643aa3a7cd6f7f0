// The running daemon's cost and latency, beside loops that only receive the same traffic.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <thread>

#include "daemon/net/udp_socket.hpp"
#include "tests/bench/rig.hpp"
#include "tests/support/live_sources.hpp"

namespace lidard::bench {
namespace {

bool receive_one(int fd) {
  std::array<char, 2048> buffer;
  return ::recv(fd, buffer.data(), buffer.size(), 0) >= 0;
}

/// Drains every 40 ms, with no sender, no time, and all into one buffer: no driver can do less.
/// With 8 wake-ups to a drain for each sensor, it wakes as often as IMU samples come.
bool receive_batch(int fd, int wake_ups) {
  static std::array<char, 2048> buffer;
  static iovec vector{buffer.data(), buffer.size()};
  static std::vector<mmsghdr> headers(1024, {.msg_hdr = {.msg_iov = &vector, .msg_iovlen = 1}});
  for (int i = 0; i < wake_ups; ++i) {
    std::this_thread::sleep_for(Nanos(40ms) / wake_ups);
  }
  return ::recvmmsg(fd, headers.data(), 1024, MSG_WAITFORONE, nullptr) > 0;
}

/// The CPU of a thread that does nothing but call `receive(fd)` on the sensors' traffic.
double receiving_cpu(const Load& load, const Options& options,
                     const std::function<bool(int)>& receive) {
  const test::Sandbox sandbox;
  const UdpSocket socket(sandbox.data_port());
  socket.set_option(SOL_SOCKET, SO_RCVBUF, 4 << 20);
  ::fcntl(socket.fd(), F_SETFL, 0);
  const timeval limit{5, 0};
  ::setsockopt(socket.fd(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
  const auto sims = load.start(sandbox, options, {"--send-to", to_string(sandbox.data_port())});
  const auto receive_for = [&](Nanos time) {
    for (const Nanos end = steady_now() + time; steady_now() < end;) {
      if (!receive(socket.fd())) {
        throw std::runtime_error("the simulator sends nothing: " + sims.front()->err());
      }
    }
  };
  receive_for(500ms);
  return cpu_percent(CLOCK_THREAD_CPUTIME_ID, [&] { receive_for(options.duration()); });
}

void measure_load(const Load& load, std::optional<double> max_ratio, const Options& options,
                  Report& report) {
  const std::string size = load.text();
  const Baseline loop{"waking for each", receiving_cpu(load, options, receive_one)};
  const int imus = load.model == "Avia" ? load.sensors : 0;
  const auto floor_with = [&](int wake_ups) {
    return receiving_cpu(load, options, [&](int fd) { return receive_batch(fd, wake_ups); });
  };
  const double floor = floor_with(1);
  const double imu_floor = imus > 0 ? floor_with(8 * imus) : 0;
  const Rig rig(load, options);
  const Reading one = rig.read(rig.own_streams(), options.duration());
  const std::optional<Target> target =
      max_ratio && options.is_host() ? std::optional(Target{Target::ratio_at_most, *max_ratio})
                                     : std::nullopt;
  report.add({"CPU", size, {one.cpu, "%"}, loop, target});
  report.add({"  floor: drains", size, {floor, "%"}, loop});
  report.add({"latency, 1 reader", size, one.latency});
  report.add(
      {"latency, 4 readers", size, rig.read(rig.own_streams(4), options.duration()).latency});
  if (imus > 0) {
    const Reading imu = rig.read(rig.own_streams(1, ".imu"), options.duration());
    report.add({"CPU with IMU readers", size, {imu.cpu, "%"}, loop, target});
    report.add({"  floor: drains and IMU wake-ups", size, {imu_floor, "%"}, loop});
    test::Words both = rig.own_streams();
    std::ranges::copy(rig.own_streams(1, ".imu"), std::back_inserter(both));
    report.add({"CPU with point and IMU readers",
                size,
                {rig.read(both, options.duration()).cpu, "%"},
                loop});
    report.add({"IMU latency", size, imu.latency, {}, Target{Target::at_most, 300}});
  }
  if (imus == 1 && load.mode == "first") {
    report.add({"CPU, 64 readers",
                size,
                {rig.read(rig.own_streams(64), options.duration()).cpu, "%"},
                Baseline{"with 1 reader", one.cpu}});
  }
  report.add(
      {"memory, rings aside", size, {test::Footprint(rig.daemon.pid()).resident_mib, "MiB"}});
}

}  // namespace

void live(const Options& options, Report& report) {
  measure_load({.model = "Mid-40"}, {}, options, report);
  measure_load({}, 0.33, options, report);
  measure_load({.mode = "triple"}, 0.21, options, report);
  for (const int sensors : {4, 8}) {
    measure_load({sensors}, {}, options, report);
  }
  const test::Sandbox sandbox;
  const auto daemon = sandbox.start_daemon("", {"--device", options.device});
  std::this_thread::sleep_for(1s);
  const double idle = cpu_percent(cpu_clock(daemon->pid()),
                                  [&] { std::this_thread::sleep_for(options.duration()); });
  report.add({"CPU", "no sensor", {idle, "%"}, {}, Target{Target::at_most, 0.1}});
}

void scale(const Options& options, Report& report) {
  std::optional<double> first_cpu;
  // Simulating two such sensors takes most of a core.
  for (int sensors = 1;
       std::cmp_less_equal(sensors, std::min(2 * std::thread::hardware_concurrency(), 32U));
       sensors *= 2) {
    const Load load{sensors, "triple"};
    const Rig rig(load, options);
    const Reading all = rig.read(rig.own_streams(), options.duration());
    first_cpu = first_cpu.value_or(all.cpu);
    report.add({"CPU", load.text(), {all.cpu, "%"}, Baseline{"if linear", *first_cpu * sensors}});
    report.add({"latency", load.text(), all.latency});
    // This shows whether the simulators kept up.
    report.add({"datagrams of each sensor",
                load.text(),
                {all.datagrams_per_s / sensors, "/s"},
                {},
                Target{Target::at_least, 7800}});
    report.add({"lost datagrams and frames",
                load.text(),
                {static_cast<double>(all.lost + all.dropped_frames), ""},
                {},
                Target{Target::at_most, 0}});
  }
}

void streams(const Options& options, Report& report) {
  struct Case {
    std::string what;
    int sensors;
    std::string keys;
    std::optional<Target> cpu_target;
  };
  for (const Case& each :
       std::vector<Case>{{"100 Hz, range filter", 1, "rate_hz = 100\nrange_m = [0.5, 18]"},
                         {"deskew", 1, "deskew = true"},
                         {"mesh", 1, "mesh = true"},
                         {"1 s window, 0.1 m voxels", 1, "window_ms = 1000\nvoxel_m = 0.1"},
                         {"camera, 1280x720", 1,
                          "camera = 'cam'\n[[camera]]\nname = 'cam'\nsize = [1280, "
                          "720]\nintrinsics = { fx = 900 }",
                          Target{Target::at_most, 50}},
                         {"merged", 4},
                         {"merged", 10}}) {
    const Load load{each.sensors};
    const Rig rig(load, options, "[[stream]]\nname = 'view'\n" + each.keys);
    const std::jthread images =
        each.cpu_target ? test::start_filming(rig.sandbox.instance(), {1280, 720}) : std::jthread();
    rig.read({"view"}, 1s);
    const Reading reading = rig.read({"view"}, options.duration());
    report.add({each.what + ": CPU", load.text(), {reading.cpu, "%"}, {}, each.cpu_target});
    report.add({each.what + ": latency", load.text(), reading.latency});
  }
}

}  // namespace lidard::bench
