#include "tests/support/sandbox.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <random>
#include <thread>

#include "shm_protocol/names.hpp"

namespace lidard::test {

namespace fs = std::filesystem;

Sandbox::Sandbox() {
  std::random_device entropy;
  const std::uint32_t id = entropy();
  instance_ = "test-" + std::to_string(id);
  folder_ = fs::temp_directory_path() / ("lidard-" + instance_);
  fs::create_directory(folder_);
  subnet_ = {
      {127, static_cast<std::uint8_t>(1 + id % 250), static_cast<std::uint8_t>(id >> 8U), 0}};
}

Sandbox::~Sandbox() {
  std::error_code ignored;
  for (const std::string& name : segments()) {
    fs::remove(segment_path(name), ignored);
  }
  fs::remove_all(folder_, ignored);
}

Ipv4 Sandbox::address(int host) const {
  Ipv4 result = subnet_;
  result.octets[3] = static_cast<std::uint8_t>(host);
  return result;
}

Words Sandbox::segments() const {
  Words names;
  for (const auto& entry : fs::directory_iterator(segment_path(""))) {
    if (const std::string name = entry.path().filename();
        name.starts_with(segment_name(instance_, ""))) {
      names.push_back(name);
    }
  }
  return names;
}

Words Sandbox::daemon_command(const std::string& config, const Words& more) const {
  write_file(path("lidard.toml"), config);
  Words words{"lidard",    "--instance",         instance_, "--config", path("lidard.toml"),
              "--address", to_string(address(1))};
  if (!std::ranges::contains(more, "--device")) {
    words.insert(words.end(), {"--device", "host"});
  }
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

std::unique_ptr<Process> Sandbox::start_daemon(const std::string& config, const Words& more) const {
  auto daemon = std::make_unique<Process>(daemon_command("grace_ms = 400\n" + config, more));
  const auto is_ready = [&] {
    const std::string log = daemon->err();
    return std::ranges::any_of(Words{"waiting for sensors", "listening on", "replaying"},
                               [&](const auto& text) { return log.contains(text); });
  };
  eventually([&] { return is_ready() || daemon->wait(0s) >= 0; });
  if (!is_ready()) {
    throw std::runtime_error("lidard did not start: " + daemon->err());
  }
  return daemon;
}

std::unique_ptr<Process> Sandbox::start_listener(const std::string& config, Words more) const {
  more.insert(more.end(), {"--listen", to_string(data_port())});
  return start_daemon(config, more);
}

void Sandbox::reload(const Process& daemon, const std::string& config) const {
  write_file(path("lidard.toml"), "grace_ms = 400\n" + config);
  daemon.signal(SIGHUP);
}

Words Sandbox::ctl(Words words) const {
  words.insert(words.begin(), {"lidarctl", "--instance", instance_});
  return words;
}

bool Sandbox::status_shows(const std::string& pattern, const Words& options) const {
  Words command = ctl({"status"});
  command.insert(command.end(), options.begin(), options.end());
  std::string output;
  const bool shown = eventually(
      [&] {
        std::this_thread::sleep_for(50ms);
        output = run(command).out;
        return testing::Value(output, testing::ContainsRegex(pattern));
      },
      30s);
  std::fputs(shown ? "" : output.c_str(), stderr);
  return shown;
}

std::unique_ptr<Process> Sandbox::start_sim(int host, const Words& more) const {
  Words words{"lidar-sim", "--address", to_string(address(host)), "--announce-to",
              to_string(address(1))};
  words.insert(words.end(), more.begin(), more.end());
  return std::make_unique<Process>(words);
}

std::optional<std::string> real_data(const std::string& name) {
  const char* folder = ::secure_getenv("LIDARD_TEST_DATA");
  return folder ? std::optional((fs::path(folder) / name).string()) : std::nullopt;
}

Words device_names() {
  const char* other = ::secure_getenv("LIDARD_TEST_DEVICE");
  return {"host", other ? other : "opencl"};
}

}  // namespace lidard::test
