#include "tests/bench/rig.hpp"

#include <fmt/format.h>

#include <future>
#include <lidard/client.hpp>

namespace lidard::bench {
namespace {

Reading read_one(const std::string& instance, const std::string& stream, Nanos duration) {
  Reader reader(stream, instance);
  Frame frame;
  Reading reading;
  const auto read = [&] {
    if (reader.read(frame, 30s) != Status::ok) {
      throw std::runtime_error("no frame came in " + stream);
    }
  };
  read();  // A new reader's first frame is an old one.
  read();
  const Nanos start = steady_now();
  while (steady_now() - start < duration) {
    read();
    reading.latency.add(utc_now() - Nanos(frame.header().received_host_ns));
    reading.datagrams_per_s += frame.header().datagrams;
    reading.lost += frame.header().lost_datagrams;
    reading.dropped_frames += frame.header().dropped_frames + frame.missed();
  }
  reading.datagrams_per_s /= to_seconds(steady_now() - start);
  return reading;
}

}  // namespace

std::string Load::text() const {
  return fmt::format("{} {}{}", sensors, model, mode == "first" ? "" : ", " + mode);
}

std::string Load::config() const {
  std::string text;
  for (int i = 0; i < sensors; ++i) {
    text += fmt::format(
        "[[sensor]]\nname = '{}'\nserial = 'SIMULATED{:03}{:02}1'\nreturn_mode = '{}'\n",
        sensor_name(i), i / 4, i % 4 + 1, mode);
  }
  return text;
}

std::vector<std::unique_ptr<test::Process>> Load::start(const test::Sandbox& sandbox,
                                                        const Options& options,
                                                        const test::Words& more) const {
  std::vector<std::unique_ptr<test::Process>> sims;
  for (int first = 0; first < sensors; first += 4) {
    test::Words words = options.scene();
    words.insert(words.end(), {"--model", model, "--return-mode", mode, "--count",
                               std::to_string(std::min(sensors - first, 4)), "--serial",
                               fmt::format("SIMULATED{:03}011", first / 4)});
    words.insert(words.end(), more.begin(), more.end());
    sims.push_back(sandbox.start_sim(2 + first, words));
  }
  return sims;
}

Rig::Rig(const Load& load, const Options& options, const std::string& more_config)
    : sensors(load.sensors),
      daemon(sandbox.daemon_command(load.config() + more_config, {"--device", options.device})) {
  if (!daemon.says("waiting for sensors")) {
    throw std::runtime_error("lidard did not start: " + daemon.err());
  }
  sims = load.start(sandbox, options);
  read(own_streams(), 1s);
}

Reading Rig::read(const test::Words& streams, Nanos duration) const {
  Reading all;
  all.cpu = cpu_percent(cpu_clock(daemon.pid()), [&] {
    std::vector<std::future<Reading>> results;
    for (const std::string& stream : streams) {
      results.push_back(
          std::async(std::launch::async, read_one, sandbox.instance(), stream, duration));
    }
    for (std::future<Reading>& result : results) {
      const Reading one = result.get();
      all.latency.add(one.latency);
      all.datagrams_per_s += one.datagrams_per_s;
      all.lost += one.lost;
      all.dropped_frames += one.dropped_frames;
    }
  });
  return all;
}

test::Words Rig::own_streams(int readers, const std::string& ending) const {
  test::Words names;
  for (int i = 0; i < readers * sensors; ++i) {
    names.push_back(sensor_name(i % sensors) + ending);
  }
  return names;
}

}  // namespace lidard::bench
