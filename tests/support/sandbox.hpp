#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "daemon/base/address.hpp"
#include "tests/support/process.hpp"

namespace lidard::test {

/// A folder, an instance name and a part of the loopback network that no other test uses.
class Sandbox {
 public:
  Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  const std::string& instance() const { return instance_; }
  std::string path(const std::string& name) const { return folder_ / name; }

  /// The daemon has host 1.
  Ipv4 address(int host) const;
  Endpoint data_port() const { return {address(1), 56001}; }

  /// The instance's files in shared memory.
  Words segments() const;

  /// `lidard` for this sandbox, on the host device unless `more` says otherwise.
  Words daemon_command(const std::string& config = "", const Words& more = {}) const;

  /// Both return once the daemon is ready. Their grace time is long, because a busy test machine
  /// stalls senders as no cable does.
  std::unique_ptr<Process> start_daemon(const std::string& config = "",
                                        const Words& more = {}) const;
  std::unique_ptr<Process> start_listener(const std::string& config = "", Words more = {}) const;

  /// Rewrites the config of a started daemon, and signals it.
  void reload(const Process& daemon, const std::string& config) const;

  /// `lidarctl` for this sandbox.
  Words ctl(Words words) const;

  /// Waits for the output of `lidarctl status` with these options to match a regular expression.
  bool status_shows(const std::string& pattern, const Words& options = {}) const;

  /// `lidar-sim` at the given host, announcing itself to the daemon.
  std::unique_ptr<Process> start_sim(int host, const Words& more = {}) const;

 private:
  std::filesystem::path folder_;
  std::string instance_;
  Ipv4 subnet_;
};

/// A file of the real data, if LIDARD_TEST_DATA names its folder.
std::optional<std::string> real_data(const std::string& name);

/// "host", and LIDARD_TEST_DEVICE or else "opencl".
Words device_names();

}  // namespace lidard::test
