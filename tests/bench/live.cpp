// The running daemon against a simulated sensor, beside a loop that wakes for each datagram.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <ctime>
#include <future>
#include <lidard/client.hpp>
#include <sstream>

#include "daemon/net/udp_socket.hpp"
#include "tests/bench/bench.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::bench {
namespace {

using test::Process;
using test::Sandbox;

struct Load {
  std::string mode;
  int sensors = 1;
};

/// As lidar-sim numbers them, from 1.
std::string serial_of(int sensor) { return fmt::format("SIMULATED000{:02}1", sensor); }

/// The share of a core, in percent, that a CPU clock shows over some work.
template <class Work>
double cpu_percent(clockid_t clock, const Work& work) {
  const auto read = [&] {
    timespec time{};
    ::clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
  };
  const Nanos cpu = read();
  const Nanos wall = steady_now();
  work();
  return 100 * to_seconds(read() - cpu) / to_seconds(steady_now() - wall);
}

/// Counts every thread of the process.
clockid_t cpu_clock(const Process& process) {
  clockid_t clock{};
  ::clock_getcpuclockid(process.pid(), &clock);
  return clock;
}

/// The CPU of a thread that does nothing but call `receive(fd)` on the sensors' traffic.
template <class Receive>
double receiving_cpu_percent(const Load& load, Nanos duration, const Receive& receive) {
  const Sandbox sandbox;
  const UdpSocket socket(sandbox.data_port());
  socket.set_option(SOL_SOCKET, SO_RCVBUF, 4 << 20);
  ::fcntl(socket.fd(), F_SETFL, 0);
  const timeval limit{5, 0};
  ::setsockopt(socket.fd(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
  const auto sim =
      sandbox.start_sim(2, {"--send-to", to_string(sandbox.data_port()), "--return-mode", load.mode,
                            "--count", std::to_string(load.sensors)});
  const auto receive_for = [&](Nanos time) {
    for (const Nanos end = steady_now() + time; steady_now() < end;) {
      if (!receive(socket.fd())) {
        throw std::runtime_error("the simulator sends nothing: " + sim->err());
      }
    }
  };
  receive_for(500ms);
  return cpu_percent(CLOCK_THREAD_CPUTIME_ID, [&] { receive_for(duration); });
}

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

struct Reading {
  Samples latency;
  std::uint64_t points = 0;
  std::uint64_t lost = 0;
};

Reading read_for(const std::string& instance, const std::string& stream, Nanos duration) {
  Reader reader(stream, instance);
  Frame frame;
  Reading reading;
  const auto read = [&] {
    if (reader.read(frame, 30s) != Status::ok) {
      throw std::runtime_error("no frame came");
    }
  };
  read();  // A new reader's first frame is an old one.
  for (const Nanos end = steady_now() + duration; steady_now() < end;) {
    read();
    reading.latency.add(utc_now() - Nanos(frame.header().received_host_ns));
    reading.points += frame.header().points;
    reading.lost += frame.header().lost_datagrams;
  }
  return reading;
}

std::string config_for(const Load& load) {
  std::string config;
  for (int sensor = 1; sensor <= load.sensors; ++sensor) {
    config += fmt::format("[[sensor]]\nserial = '{}'\nreturn_mode = '{}'\n", serial_of(sensor),
                          load.mode);
  }
  return config;
}

/// A daemon with simulated Avias, past its start.
struct Rig {
  Rig(const Load& load, const Options& options, const std::string& streams = "")
      : daemon(sandbox.daemon_command(config_for(load) + streams, {"--device", options.device})),
        sim(sandbox.start_sim(2, {"--count", std::to_string(load.sensors)})) {
    read_for(sandbox.instance(), serial_of(load.sensors), 1s);
  }

  Sandbox sandbox;
  Process daemon;
  std::unique_ptr<Process> sim;
};

void measure_load(const Load& load, const std::vector<int>& reader_counts, const Options& options) {
  const Nanos duration = from_seconds(options.seconds);
  const double baseline = receiving_cpu_percent(load, duration, receive_one);
  const double floor =
      receiving_cpu_percent(load, duration, [](int fd) { return receive_batch(fd, 1); });
  const double floor_with_imu = receiving_cpu_percent(
      load, duration, [&](int fd) { return receive_batch(fd, 8 * load.sensors); });
  const Rig rig(load, options);
  for (const int readers : reader_counts) {
    Reading all;
    const double cpu = cpu_percent(cpu_clock(rig.daemon), [&] {
      std::vector<std::future<Reading>> results(static_cast<std::size_t>(readers) * load.sensors);
      for (int i = 0; std::future<Reading> & result : results) {
        result = std::async(std::launch::async, read_for, rig.sandbox.instance(),
                            serial_of(1 + i++ % load.sensors), duration);
      }
      for (std::future<Reading>& result : results) {
        const Reading one = result.get();
        all.latency.add(one.latency);
        all.points += one.points;
        all.lost = std::max(all.lost, one.lost);
      }
    });
    fmt::print(
        "{:<8}{:>8}{:>8}{:>8.2f}{:>10.2f}{:>7.2f}{:>7.2f}{:>7.2f}{:>8.0f}{:>8.0f}{:>8.1f}{:>6}\n",
        fmt::format("{} {}", load.sensors, load.mode), readers, all.points / all.latency.size(),
        cpu, baseline, cpu / baseline, floor / baseline, floor_with_imu / baseline,
        all.latency.median_us(), all.latency.p99_us(),
        test::Footprint(rig.daemon.pid()).resident_mib, all.lost);
  }
}

void measure_streams(const Options& options) {
  fmt::print("\n{:<52}{:>8}{:>8}{:>8}{:>8}\n", "Avias, and a [[stream]] of them", "points", "CPU",
             "p50 µs", "p99 µs");
  for (const auto& [sensors, keys] :
       std::vector<std::pair<int, std::string>>{{1, "rate_hz = 100\nrange_m = [0.5, 18]"},
                                                {1, "deskew = true"},
                                                {1, "window_ms = 1000\nvoxel_m = 0.1"},
                                                {1,
                                                 "camera = 'cam'\n[[camera]]\nname = 'cam'\nsize = "
                                                 "[1280, 720]\nintrinsics = { fx = 900 }"},
                                                {4, ""}}) {
    const Rig rig({"first", sensors}, options, "[[stream]]\nname = 'view'\n" + keys);
    Reading reading;
    const double cpu = cpu_percent(cpu_clock(rig.daemon), [&] {
      reading = read_for(rig.sandbox.instance(), "view", from_seconds(options.seconds));
    });
    std::string label =
        fmt::format("{} {}", sensors, keys.empty() ? "merged" : keys.substr(0, keys.find("[[")));
    std::ranges::replace(label, '\n', ' ');
    fmt::print("{:<52}{:>8}{:>8.2f}{:>8.0f}{:>8.0f}\n", label,
               reading.points / reading.latency.size(), cpu, reading.latency.median_us(),
               reading.latency.p99_us());
  }
}

}  // namespace

void live(const Options& options) {
  fmt::print(
      "\nAvias at 10 Hz with their IMUs on, device {}. CPU is in % of a core, over all threads.\n"
      "The baseline only wakes and receives each datagram. The floor is the ratio of a bare\n"
      "recvmmsg every 40 ms, and +IMU adds an empty wake-up for each IMU sample. Latency runs\n"
      "from the kernel's receipt of a frame's last datagram to a reader holding its copy.\n"
      "Memory is resident, rings aside.\n"
      "Avias    readers  points     CPU  baseline  ratio  floor   +IMU  p50 µs  p99 µs     MiB  "
      "lost\n",
      options.device);
  measure_load({"first"}, {1, 4, 64}, options);
  measure_load({"triple"}, {1, 4, 64}, options);
  measure_load({"first", 4}, {1, 4}, options);
  measure_load({"first", 8}, {1, 4}, options);
  measure_streams(options);

  const Nanos duration = from_seconds(options.seconds);
  {
    const Rig rig({"first"}, options);
    Reading imu = read_for(rig.sandbox.instance(), serial_of(1) + ".imu", duration / 2);
    fmt::print("IMU latency: p50 {:.0f} µs, p99 {:.0f} µs\n", imu.latency.median_us(),
               imu.latency.p99_us());
  }
  const Sandbox sandbox;
  const auto daemon = sandbox.start_daemon("", {"--device", options.device});
  fmt::print("No sensor: {:.4f}% of a core\n",
             cpu_percent(cpu_clock(*daemon), [&] { std::this_thread::sleep_for(duration); }));
}

}  // namespace lidard::bench
