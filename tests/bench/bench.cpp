#include "tests/bench/bench.hpp"

#include <fmt/format.h>

#include <ctime>
#include <filesystem>
#include <sstream>

namespace lidard::bench {

sim::Optics Options::optics() const {
  std::mt19937 random(seed);
  const auto within = [&](double reach) {
    return std::uniform_real_distribution(-reach, reach)(random);
  };
  return {.empty_share = 0.06 + within(0.05),
          .pose = {within(4), within(4), within(0.5), within(10), within(5), within(180)}};
}

test::Words Options::scene() const {
  const sim::Optics chosen = optics();
  const auto& [x, y, z, roll, pitch, yaw] = chosen.pose;
  return {fmt::format("--seed={}", seed), fmt::format("--empty={}", chosen.empty_share),
          fmt::format("--pose={},{},{},{},{},{}", x, y, z, roll, pitch, yaw)};
}

std::optional<Baseline> Options::time_peer(test::Words words) const {
  if (peer.empty()) {
    return std::nullopt;
  }
  words.insert(words.begin(), std::filesystem::absolute(peer));
  const test::Outcome outcome = test::run(words);
  Baseline baseline;
  if (outcome.status != 0 ||
      !(std::istringstream(outcome.out) >> baseline.name >> baseline.value)) {
    throw std::runtime_error(
        fmt::format("{} did not print a name and a time: {}", fmt::join(words, " "), outcome.err));
  }
  return baseline;
}

double cpu_percent(clockid_t clock, const std::function<void()>& work) {
  const auto read = [&] {
    timespec time{};
    if (::clock_gettime(clock, &time) != 0) {
      throw_errno("the measured process has ended");
    }
    return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
  };
  const Nanos cpu = read();
  const Nanos wall = steady_now();
  work();
  return 100 * to_seconds(read() - cpu) / to_seconds(steady_now() - wall);
}

clockid_t cpu_clock(pid_t pid) {
  clockid_t clock{};
  if (const int code = ::clock_getcpuclockid(pid, &clock); code != 0) {
    throw_errno(fmt::format("cannot measure process {}", pid), code);
  }
  return clock;
}

}  // namespace lidard::bench
