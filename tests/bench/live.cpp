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

constexpr const char* serial = "SIMULATED000011";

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

double resident_mib_without_rings(const Process& process) {
  std::istringstream status(test::read_file(fmt::format("/proc/{}/status", process.pid())));
  double kib = 0;
  for (std::string word; status >> word;) {
    if (word == "RssAnon:" || word == "RssFile:") {
      status >> word;
      kib += std::stod(word);
    }
  }
  return kib / 1024;
}

/// The CPU of a thread that does nothing but call `receive(fd)` on a sensor's traffic.
template <class Receive>
double receiving_cpu_percent(const std::string& mode, Nanos duration, const Receive& receive) {
  const Sandbox sandbox;
  const UdpSocket socket(sandbox.data_port());
  socket.set_option(SOL_SOCKET, SO_RCVBUF, 4 << 20);
  ::fcntl(socket.fd(), F_SETFL, 0);
  const timeval limit{5, 0};
  ::setsockopt(socket.fd(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
  const auto sim =
      sandbox.start_sim(2, {"--send-to", to_string(sandbox.data_port()), "--return-mode", mode});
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
/// With 8 wake-ups to a drain, it wakes as often as IMU samples come.
template <int WakeUps>
bool receive_batch(int fd) {
  static std::array<char, 2048> buffer;
  static iovec vector{buffer.data(), buffer.size()};
  static std::vector<mmsghdr> headers(512, {.msg_hdr = {.msg_iov = &vector, .msg_iovlen = 1}});
  for (int i = 0; i < WakeUps; ++i) {
    std::this_thread::sleep_for(40ms / WakeUps);
  }
  return ::recvmmsg(fd, headers.data(), 512, MSG_WAITFORONE, nullptr) > 0;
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

/// A daemon with one simulated Avia, past its start.
struct Rig {
  Rig(const std::string& mode, const Options& options)
      : daemon(sandbox.daemon_command(
            fmt::format("[[sensor]]\nserial = '{}'\nreturn_mode = '{}'", serial, mode),
            {"--device", options.device})),
        sim(sandbox.start_sim(2)) {
    read_for(sandbox.instance(), serial, 1s);
  }

  Sandbox sandbox;
  Process daemon;
  std::unique_ptr<Process> sim;
};

void measure_load(const std::string& mode, const Options& options) {
  const Nanos duration = from_seconds(options.seconds);
  const double baseline = receiving_cpu_percent(mode, duration, receive_one);
  const double floor = receiving_cpu_percent(mode, duration, receive_batch<1>);
  const double floor_with_imu = receiving_cpu_percent(mode, duration, receive_batch<8>);
  const Rig rig(mode, options);
  for (const int readers : {1, 4, 64}) {
    Reading all;
    const double cpu = cpu_percent(cpu_clock(rig.daemon), [&] {
      std::vector<std::future<Reading>> results(readers);
      for (std::future<Reading>& result : results) {
        result = std::async(std::launch::async, read_for, rig.sandbox.instance(), serial, duration);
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
        mode, readers, all.points / all.latency.size(), cpu, baseline, cpu / baseline,
        floor / baseline, floor_with_imu / baseline, all.latency.median_us(), all.latency.p99_us(),
        resident_mib_without_rings(rig.daemon), all.lost);
  }
}

}  // namespace

void live(const Options& options) {
  fmt::print(
      "\nOne Avia at 10 Hz with its IMU on, device {}. CPU is in % of a core, over all threads.\n"
      "The baseline only wakes and receives each datagram. The floor is the ratio of a bare\n"
      "recvmmsg every 40 ms, and +IMU adds an empty wake-up for each IMU sample. Latency runs\n"
      "from the kernel's receipt of a frame's last datagram to a reader holding its copy.\n"
      "Memory is resident, rings aside.\n"
      "returns  readers  points     CPU  baseline  ratio  floor   +IMU  p50 µs  p99 µs     MiB  "
      "lost\n",
      options.device);
  measure_load("first", options);
  measure_load("triple", options);

  const Nanos duration = from_seconds(options.seconds);
  {
    const Rig rig("first", options);
    Reading imu = read_for(rig.sandbox.instance(), std::string(serial) + ".imu", duration / 2);
    fmt::print("IMU latency: p50 {:.0f} µs, p99 {:.0f} µs\n", imu.latency.median_us(),
               imu.latency.p99_us());
  }
  const Sandbox sandbox;
  const auto daemon = sandbox.start_daemon("", {"--device", options.device});
  fmt::print("No sensor: {:.4f}% of a core\n",
             cpu_percent(cpu_clock(*daemon), [&] { std::this_thread::sleep_for(duration); }));
}

}  // namespace lidard::bench
