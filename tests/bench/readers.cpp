// What a reader costs: its wake-up beside a bare futex, and its copy beside memcpy.
#include <fmt/format.h>
#include <poll.h>

#include <cstring>
#include <lidard/client.hpp>
#include <thread>

#include <sstream>
#include "shm_protocol/futex.hpp"
#include "shm_protocol/ring_writer.hpp"
#include "tests/bench/bench.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::bench {
namespace {

struct TestRing {
  TestRing(const test::Sandbox& sandbox, std::uint32_t points)
      : outline(plan_frame(point_sections, points)),
        writer({sandbox.instance(), "bench", LIDARD_STREAM_POINTS, 0, 100ms, 9,
                outline.frame_size()}) {
    outline.header.points = points;
  }

  void publish() {
    std::ranges::fill(writer.begin(), std::byte{1});
    outline.header.start_host_ns = steady_now().count();
    writer.publish(outline);
  }

  Outline outline;
  RingWriter writer;
};

void measure_wake_ups(Report& report) {
  constexpr std::uint32_t wake_ups = 500;
  const test::Sandbox sandbox;
  TestRing ring(sandbox, 1);
  std::atomic<std::uint32_t> word = 0;
  std::atomic<Nanos> woken_at{};
  Samples bare;
  Samples read;
  Samples polled;
  std::jthread waiter([&] {
    Reader reader("bench", sandbox.instance());
    Frame frame;
    const auto take = [&](Samples& samples) {
      if (reader.read(frame, 5s) == Status::ok) {
        samples.add(steady_now() - Nanos(frame.header().start_host_ns));
      }
    };
    for (std::uint32_t round = 0; round < wake_ups; ++round) {
      while (word == round) {
        futex_wait(word, round, 200ms);
      }
      bare.add(steady_now() - woken_at.load());
      take(read);
    }
    pollfd ready{reader.fd(), POLLIN, 0};
    while (::poll(&ready, 1, 100) > 0) {
      if (reader.read(frame, 0s) == Status::ok) {
        polled.add(steady_now() - Nanos(frame.header().start_host_ns));
      }
    }
  });
  for (std::uint32_t round = 0; round < wake_ups * 3 / 2; ++round) {
    std::this_thread::sleep_for(5ms);
    woken_at = steady_now();
    ++word;
    futex_wake_all(word);
    std::this_thread::sleep_for(5ms);
    ring.publish();
  }
  waiter.join();
  const Baseline futex{"a bare futex", bare.median_us()};
  report.add({"wake-up of a read", "", read, futex, Target{Target::ratio_at_most, 1.2}});
  report.add({"wake-up of the descriptor", "", polled, futex});
}

void measure_copies(std::uint32_t points, Report& report) {
  const test::Sandbox sandbox;
  TestRing ring(sandbox, points);
  Reader reader("bench", sandbox.instance());
  const lidard_options options{"bench", sandbox.instance().c_str()};
  const std::unique_ptr<lidard_reader, void (*)(lidard_reader*)> c_reader(lidard_open(&options),
                                                                          lidard_close);
  Frame frame;
  lidard_frame c_frame{};
  std::vector<std::byte> copy(ring.outline.frame_size());
  std::array<Samples, 3> times;
  for (std::uint64_t round = 0; round < 900; ++round) {
    ring.publish();
    std::this_thread::sleep_for(1ms);
    const Nanos start = steady_now();
    bool is_read = true;
    if (round % 3 == 0) {
      std::memcpy(copy.data(), ring.writer.slot(round).data(), copy.size());
    } else {
      is_read = round % 3 == 1
                    ? lidard_read(c_reader.get(), LIDARD_LATEST, 0, &c_frame) == LIDARD_OK
                    : reader.read(frame, 0s, Which::latest) == Status::ok;
    }
    times.at(round % 3).add(steady_now() - start);
    if (!is_read) {
      throw std::runtime_error("a frame could not be read");
    }
  }
  lidard_frame_release(&c_frame);

  test::Process python(
      {test::program("../venv/bin/python"), BENCH_SOURCES "/read.py", sandbox.instance()});
  while (python.wait(5ms) < 0) {
    ring.publish();
  }
  const std::string size = fmt::format("{} points", points);
  const Baseline plain{"memcpy", times[0].median_us()};
  report.add({"read in C", size, times[1], plain, Target{Target::ratio_at_most, 1.3}});
  report.add({"read in C++", size, times[2], plain, Target{Target::ratio_at_most, 1.3}});
  Baseline in_python{"memcpy in Python"};
  double read_us = 0;
  if (!(std::istringstream(python.out()) >> in_python.value >> read_us)) {
    throw std::runtime_error(python.err());
  }
  report.add({"read in Python, with making xyzi",
              size,
              {read_us, "µs"},
              in_python,
              Target{Target::at_most, 1.3 * in_python.value + 20}});
}

}  // namespace

void readers(const Options& /*options*/, Report& report) {
  measure_wake_ups(report);
  for (const std::uint32_t points : {2'400U, 24'000U, 240'000U}) {
    measure_copies(points, report);
  }
}

}  // namespace lidard::bench
