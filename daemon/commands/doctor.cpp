#include "daemon/commands/doctor.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "daemon/commands/sensor_checks.hpp"
#include "daemon/net/data_socket.hpp"
#include "daemon/pipeline/device_trial.hpp"
#include "daemon/service/ring_maker.hpp"
#include "kernels/device_choice.hpp"
#include "shm_protocol/names.hpp"
#include "shm_protocol/ring_reader.hpp"

namespace lidard {
namespace {

class Doctor {
 public:
  Doctor(const Config& config, const std::string& instance)
      : config_(config), instance_(instance) {}

  bool run() {
    examine("permissions", &Doctor::check_permissions);
    examine("shared memory", &Doctor::check_shared_memory);
    examine("receive buffer", &Doctor::check_receive_buffer);
    examine("device", &Doctor::check_device);
    if (!config_.record.path.empty()) {
      examine("recording", &Doctor::check_recording);
    }
    examine("port", &Doctor::check_network);
    return is_sound_;
  }

 private:
  /// What a check throws is its fault.
  void examine(std::string_view topic, void (Doctor::*check)()) {
    topic_ = topic;
    try {
      (this->*check)();
    } catch (const std::runtime_error& error) {
      fault(error.what());
    }
  }

  void say(std::string_view verdict, const std::string& text) const {
    fmt::print("{:<6}{}: {}\n", verdict, topic_, text);
  }

  void fault(const std::string& text) {
    is_sound_ = false;
    say("FAULT", text);
  }

  void check_permissions() {
    // A segment that we may not read still shows that a daemon has been there.
    is_running_ = std::filesystem::exists(segment_path(segment_name(instance_, health_stream)));
    is_running_ = RingReader::open(instance_, std::string(health_stream), std::nullopt).has_value();
    const std::size_t streams = open_all_rings(instance_, std::nullopt).size();
    if (!is_running_ && ::access(segment_path("").c_str(), W_OK) != 0) {
      throw_errno("cannot write to " + segment_path(""));
    }
    say("ok", is_running_
                  ? fmt::format("lidard is running, and this user can read its {} streams", streams)
                  : "lidard is not running, and this user could start it");
  }

  void check_shared_memory() {
    if (is_running_) {
      say("ok", "the running lidard has its rings");
      return;
    }
    const std::size_t bytes = ring_bytes_needed(config_);
    require_shared_memory(bytes);
    say("ok", fmt::format("there is room for {} KiB of rings", bytes / 1024));
  }

  void check_recording() {
    const FileSeries files(config_.record);
    files.check();
    const std::int64_t room = std::max<std::int64_t>(files.room(), 0);
    const std::optional<std::uint64_t> total = config_.record.total_bytes;
    say(std::cmp_less(room, total.value_or(config_.record.file_bytes)) ? "note" : "ok",
        fmt::format("the disk has room for {} MB of recordings, and {}", room / 1'000'000,
                    total ? fmt::format("record_total_mb is {}", *total / 1'000'000)
                          : "without record_total_mb recording stops when that is used"));
  }

  void check_receive_buffer() {
    const auto room = 2 *
                      DataSocket(Endpoint{Ipv4{{127, 0, 0, 1}}})
                          .max_drain_interval(std::array<SensorLimits, 1>{}) /
                      1ms;
    const std::string text = fmt::format("a socket holds {} ms of the densest data", room);
    if (room < 100) {
      fault(text + ", so a busy moment loses some: run sysctl -w net.core.rmem_max=4194304");
    } else {
      say("ok", text);
    }
  }

  void check_device() {
    std::error_code no_folder;
    for (const auto& node : std::filesystem::directory_iterator("/dev/dri", no_folder)) {
      if (node.path().filename().string().starts_with("renderD") &&
          ::access(node.path().c_str(), R_OK | W_OK) != 0) {
        say("note", "this user may not open " + node.path().string() + ": join the group render");
      }
    }
    const ChosenDevice chosen = choose_device(config_.device, test_device);
    for (const std::string& failure : chosen.failures) {
      fault(failure);
    }
    if (chosen.device->is_host() && config_.device == "auto") {
      say("note",
          "no GPU works with OpenCL, so the host computes; if there is one, install its OpenCL "
          "driver");
    } else {
      say("ok", chosen.device->name() + " passes the self-test");
    }
  }

  void check_network() {
    for (const auto& [verdict, topic, text] : check_sensors(config_, instance_, is_running_)) {
      topic_ = topic;
      verdict == Finding::Verdict::fault
          ? fault(text)
          : say(verdict == Finding::Verdict::ok ? "ok" : "note", text);
    }
  }

  const Config& config_;
  const std::string& instance_;
  std::string_view topic_;
  bool is_running_ = false;
  bool is_sound_ = true;
};

}  // namespace

bool doctor(const Config& config, const std::string& instance) {
  return Doctor(config, instance).run();
}

}  // namespace lidard
