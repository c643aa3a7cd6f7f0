#include <fmt/format.h>
#include <malloc.h>
#include <net/if.h>

#include <ranges>
#include <set>
#include "client_lib/cli/program.hpp"
#include "client_lib/cli/stop_signal.hpp"
#include "client_lib/ros2/relay.hpp"
#include "shm_protocol/names.hpp"

namespace lidard::ros2 {
namespace {

/// A sensor that has given so many frames and no IMU sample has no IMU.
constexpr std::uint64_t frames_without_an_imu = 10;

/// Keeps a relay for each stream, and publishes the diagnostics.
class Bridge {
 public:
  Bridge(Options options, const Node::Options& node)
      : options_(std::move(options)),
        node_(node),
        transforms_(node_, options_),
        diagnostics_(node_.publisher("/diagnostics", "diagnostic_msgs/DiagnosticArray")) {}

  void run(StopSignal& stop) {
    stop.on_request([this] { node_.interrupt(); });
    for (Nanos next_look{}; !stop.requested(); node_.spin_for(is_expecting_ ? 100ms : 1s)) {
      const bool is_due = steady_now() >= next_look;
      next_look = is_due ? steady_now() + 950ms : next_look;
      const auto outdated =
          std::erase_if(relays_, [](const auto& each) { return each.second.is_outdated(); });
      try {
        if (is_due || outdated > 0 || is_expecting_) {
          add_relays();
        }
        if (is_due && diagnostics_.has_subscribers()) {
          diagnostics_.publish(
              diagnostics(read_health(options_.instance, options_.trusted_uid), options_.instance));
        }
      } catch (const Error& error) {
        if (std::exchange(last_error_, error.what()) != last_error_) {
          fmt::print(stderr, "lidard-ros2: {}\n", last_error_);
        }
      }
    }
    stop.on_request(nullptr);
    for (auto& [name, relay] : relays_) {
      relay.ask_to_stop();
    }
  }

 private:
  /// The first of a cloud's sensors that has an IMU. It waits for one that has not shown yet
  /// whether it does, so that the choice never depends on which unit starts first.
  static std::string imu_of(const Relay& cloud, std::span<const lidard_stream_info> streams) {
    const auto frames_of = [&](const std::string& name) {
      const auto found = std::ranges::find(streams, name, &lidard_stream_info::name);
      return found == streams.end() ? std::nullopt : std::optional(found->frames);
    };
    for (const std::string& sensor : cloud.sensors()) {
      if (const auto samples = frames_of(sensor + ".imu");
          samples && (*samples > 0 || frames_of(sensor) < frames_without_an_imu)) {
        return sensor + ".imu";
      }
    }
    return "";
  }

  /// Nothing if that stream does not go on /livox/imu.
  std::optional<SharedImu> shared_imu(const std::string& name,
                                      std::span<const lidard_stream_info> streams) const {
    const std::vector<std::string>& chosen = options_.main_imus;
    if (!chosen.empty() && !std::ranges::contains(chosen, name)) {
      return std::nullopt;
    }
    if (options_.main_clouds.empty()) {
      return SharedImu{};
    }
    const auto cloud = relays_.find(options_.main_clouds.front());
    if (cloud == relays_.end() || (chosen.empty() && name != imu_of(cloud->second, streams))) {
      return std::nullopt;
    }
    return name == cloud->first + ".imu"
               ? SharedImu{}
               : SharedImu{cloud->first, cloud->second.place().in_vehicle.linear()};
  }

  void add_relays() {
    const std::vector<lidard_stream_info> streams =
        list_streams(options_.instance, options_.trusted_uid);
    is_expecting_ = streams.empty();
    for (const std::string& wanted :
         std::array{options_.main_clouds, options_.main_imus} | std::views::join) {
      if (!streams.empty() && !std::ranges::contains(streams, wanted, &lidard_stream_info::name) &&
          missed_.insert(wanted).second) {
        fmt::print(stderr,
                   "lidard-ros2: waiting for {} of --main, which is not in `lidarctl list`\n",
                   quote(wanted));
      }
    }
    std::uint8_t lidar_id = 0;
    for (const lidard_stream_info& stream : streams) {
      Frame sample;
      const std::optional<SharedImu> shared =
          stream.kind == LIDARD_STREAM_IMU ? shared_imu(stream.name, streams) : std::nullopt;
      if (const auto old = relays_.find(stream.name);
          old != relays_.end() && old->second.shared_imu() != shared) {
        relays_.erase(old);
      }
      if (!relays_.contains(stream.name)) {
        if (stream.frames > 0 &&
            Reader(stream.name, options_.instance, options_.trusted_uid).read(sample, 0ms) ==
                Status::ok) {
          relays_.try_emplace(stream.name, node_, transforms_, options_, stream, sample, lidar_id,
                              shared);
          fmt::print(stderr, "lidard-ros2: publishing {}\n", stream.name);
        } else {
          is_expecting_ = true;
          if (shared && !options_.main_clouds.empty() && missed_.insert(stream.name).second) {
            fmt::print(stderr, "lidard-ros2: /livox/imu is waiting for {}\n", stream.name);
          }
        }
      }
      if (stream.kind == LIDARD_STREAM_POINTS) {
        ++lidar_id;
      }
    }
  }

  Options options_;
  Node node_;
  StaticTransforms transforms_;
  const Publisher& diagnostics_;
  std::map<std::string, Relay> relays_;
  std::set<std::string> missed_;  ///< Main streams whose absence has been reported.
  bool is_expecting_ = true;
  std::string last_error_;
};

std::pair<std::string, std::string> parse_remapping(const std::string& text) {
  const std::size_t at = text.find(":=");
  const auto is_topic = [](const std::string& name) {
    return name.size() > 1 && name.front() == '/' && name.back() != '/' &&
           std::ranges::all_of(
               name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '/'; });
  };
  if (at == std::string::npos || !is_topic(text.substr(0, at)) || !is_topic(text.substr(at + 2))) {
    throw std::invalid_argument("--remap: " + quote(text) +
                                " is not /FROM:=/TO, of letters, digits and _");
  }
  return {text.substr(0, at), text.substr(at + 2)};
}

}  // namespace
}  // namespace lidard::ros2

// NOLINTNEXTLINE(bugprone-exception-escape): CLI11 throws here only if these lines are wrong
int main(int argc, char** argv) {
  using namespace lidard;
  CLI::App app("Publishes lidard's streams to ROS 2.", "lidard-ros2");
  ros2::Options options;
  ros2::Node::Options node;
  std::vector<std::string> main_streams;
  std::vector<std::string> remappings;
  std::string interface;

  std::string unit = "si";
  app.add_option("--instance", options.instance, "The daemon's instance name");
  app.add_option("--trust-uid", options.trusted_uid, "Also trust segments that this user owns");
  app.add_option("--domain", node.domain, "Default: ROS_DOMAIN_ID, or 0")
      ->envname("ROS_DOMAIN_ID")
      ->check(between(0, 232));
  const CLI::Option* network =
      app.add_option("--network", interface, "Reach other machines, on this interface or else any")
          ->expected(0, 1)
          ->type_name("[INTERFACE]");
  app.add_option(
         "--main", main_streams,
         "The stream for /livox/lidar, whose first IMU then has /livox/imu; or an IMU for that")
      ->type_name("STREAM");
  app.add_option("--remap", remappings, "Rename a topic")->type_name("/FROM:=/TO");
  app.add_option("--vehicle-frame", options.vehicle_frame,
                 "The frame that poses are given in; default livox_frame")
      ->type_name("ID");
  app.add_option("--acceleration", unit, "si for m/s², the default, or g as the vendor's drivers")
      ->check(CLI::IsMember({"si", "g"}));
  app.add_flag("!--no-tf", options.sends_transforms, "Publish no static transforms");

  return run_program(app, argc, argv, [&] {
    check_instance_name(options.instance);
    for (const std::string& stream : main_streams) {
      check_stream_name(stream);
      (stream.ends_with(".imu") ? options.main_imus : options.main_clouds).push_back(stream);
    }
    node.name = options.instance == default_instance ? "lidard"
                                                     : ros2::ros_name("lidard_" + options.instance);
    std::ranges::transform(remappings, std::inserter(node.remappings, node.remappings.end()),
                           ros2::parse_remapping);
    options.acceleration_in_g = unit == "g";
    if (!interface.empty() && ::if_nametoindex(interface.c_str()) == 0) {
      throw std::runtime_error("this machine has no interface " + quote(interface));
    }
    node.network = network->count() > 0 ? std::optional(interface) : std::nullopt;
    // Otherwise each message would get fresh pages from the kernel.
    // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread yet
    ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
    ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
    // NOLINTEND(concurrency-mt-unsafe)
    StopSignal stop(0);
    ros2::Bridge bridge(options, node);
    fmt::print(stderr, "lidard-ros2: in domain {}, {}\n", node.domain,
               node.network ? "on the network" : "on this machine only");
    bridge.run(stop);
    return 0;
  });
}
