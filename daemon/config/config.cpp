#include "daemon/config/config.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "daemon/config/camera_config.hpp"
#include "daemon/config/sensor_keys.hpp"
#include "daemon/config/stream_config.hpp"
#include "daemon/sensor/driver.hpp"
#include "shm_protocol/descriptor.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

constexpr std::size_t max_config_bytes = 1U << 20U;

std::string device_wish(const std::string& text) {
  if (text.empty()) {
    throw std::invalid_argument("use auto, gpu, opencl, host or part of a device's name");
  }
  return text;
}

bool is_unit(const std::string& text) {
  if (text != "unit") {
    throw std::invalid_argument(
        R"(use "unit" for the one stored in the unit, or a table, as in pose = { x = ... })");
  }
  return true;
}

RecordPlan read_record_plan(const TomlTable& root) {
  RecordPlan plan;
  plan.path = root.text("record", recording_path).value_or("");
  const auto bytes = [&](const char* key) -> std::optional<std::uint64_t> {
    const auto megabytes = root.number(key, 0.1, 1e9);
    return megabytes ? std::optional(std::llround(*megabytes * 1e6)) : std::nullopt;
  };
  plan.total_bytes = bytes("record_total_mb");
  const std::uint64_t total = plan.total_bytes.value_or(UINT64_MAX);
  plan.file_bytes = bytes("record_file_mb")
                        .value_or(std::clamp<std::uint64_t>(total / 10, 50'000, plan.file_bytes));
  if (plan.file_bytes > total / 2) {
    root.fail("record_file_mb", fmt::format("must be at most half of record_total_mb, which is {}, "
                                            "since the oldest file goes before a new one begins",
                                            total / 1'000'000));
  }
  return plan;
}

SensorConfig read_sensor(const TomlTable& table) {
  SensorConfig sensor;
  sensor.serial = table.text("serial", checked_serial).value_or("");
  sensor.address = table.text("address", parse_ipv4);
  sensor.slot = static_cast<std::uint8_t>(table.whole("slot", 1, 9).value_or(0));
  sensor.head = static_cast<std::uint8_t>(table.whole("head", 1, 3).value_or(1));
  if (sensor.slot != 0 && !sensor.address) {
    table.fail("slot", "needs the Hub's address");
  }
  if (sensor.slot == 0 && sensor.head != 1) {
    table.fail("head", "needs a slot; without a Hub, each head has its own address and serial");
  }
  const UnitFacts unit{
      {sensor.address.value_or(Ipv4{}), sensor.slot, sensor.head}, sensor.slot != 0, sensor.serial};
  sensor.name = table.text("name", point_stream_name)
                    .value_or(sensor.serial.empty() && !sensor.address ? "lidar" : unit.name());
  sensor.model = table.text("model", [](const std::string& name) { return &find_model(name); })
                     .value_or(nullptr);

  sensor.imu = table.boolean("imu").value_or(sensor.imu);
  if (table.is_text("pose")) {
    sensor.pose_from_unit = table.text("pose", is_unit).has_value();
  } else if (const auto pose = read_pose(table)) {
    sensor.pose = *pose;
    sensor.has_pose = true;
  }
  for (const SensorKeys* driver : drivers_with<SensorKeys>()) {
    sensor.driver_settings.push_back(driver->read_keys(table, sensor));
  }
  return sensor;
}

void check_distinct(const TomlTable& table, const SensorConfig& sensor, const SensorConfig& other) {
  if (!sensor.serial.empty() && sensor.serial == other.serial) {
    table.fail("serial", "an earlier [[sensor]] has the same serial");
  }
  const bool share_a_hub = sensor.slot != 0 && other.slot != 0 &&
                           (sensor.slot != other.slot || sensor.head != other.head);
  if (sensor.address && sensor.address == other.address && !share_a_hub) {
    table.fail("address", "an earlier [[sensor]] has the same address");
  }
  if (sensor.name == other.name) {
    table.fail("name", "an earlier [[sensor]] is also named " + quote(sensor.name));
  }
}

std::vector<SensorConfig> read_sensors(const TomlTable& root) {
  std::vector<std::string_view> keys{"name", "serial", "address", "model",
                                     "imu",  "slot",   "head",    "pose"};
  for (const SensorKeys* driver : drivers_with<SensorKeys>()) {
    std::ranges::copy(driver->keys(), std::back_inserter(keys));
  }
  const std::vector<TomlTable> tables = root.tables("sensor", keys);
  if (tables.size() > max_sensors) {
    root.fail("sensor",
              fmt::format("there are {}, and the limit is {}", tables.size(), max_sensors));
  }
  std::vector<SensorConfig> sensors;
  for (const TomlTable& table : tables) {
    const SensorConfig sensor = read_sensor(table);
    if (tables.size() > 1 && sensor.serial.empty() && !sensor.address) {
      table.fail("serial", "with several sensors, each needs a serial or an address");
    }
    for (const SensorConfig& other : sensors) {
      check_distinct(table, sensor, other);
    }
    sensors.push_back(sensor);
  }
  return sensors;
}

}  // namespace

const SensorConfig* Config::find_sensor(const std::string& name) const {
  const auto found = std::ranges::find(sensors, name, &SensorConfig::name);
  return found == sensors.end() ? nullptr : &*found;
}

Sources Config::sources_of(const StreamConfig& stream) const {
  Sources sources;
  for (const std::string& name : stream.sensors) {
    const SensorConfig& sensor = *find_sensor(name);
    sources.push_back({name, sensor.pose, sensor.model});
  }
  return sources.empty() ? Sources(1) : sources;
}

std::string checked_serial(const std::string& text) {
  const auto serial = full_serial(text);
  if (!serial) {
    throw std::invalid_argument(serial.error());
  }
  return *serial;
}

std::string recording_path(const std::string& text) {
  if (!text.ends_with(".pcap") || text.contains('\0')) {
    throw std::invalid_argument(quote(text) +
                                " is not a recording's name: use one that ends in .pcap");
  }
  return text;
}

Config parse_config(std::string_view text, const std::string& path) {
  const toml::table document = parse_toml(text, path);
  const TomlTable root(document,
                       {"device", "address", "listen", "listen_imu", "grace_ms", "record",
                        "record_file_mb", "record_total_mb", "sensor", "stream", "camera"});
  Config config;
  config.device = root.text("device", device_wish).value_or(config.device);
  config.address = root.text("address", parse_ipv4).value_or(Ipv4{});
  config.listen = root.text("listen", parse_endpoint);
  config.listen_imu = root.text("listen_imu", parse_endpoint);
  if (config.listen_imu && !config.listen) {
    root.fail("listen_imu", "needs listen, for the points");
  }
  if (const auto grace_ms = root.number("grace_ms", 1, 400)) {
    config.grace = from_seconds(*grace_ms / 1000);
  }
  config.record = read_record_plan(root);
  config.sensors = read_sensors(root);
  config.cameras = read_cameras(root, config.sensors, path);
  config.streams = read_streams(root, config);
  if (config.listen) {
    try {
      require_no_session(config);
    } catch (const std::invalid_argument& error) {
      root.fail("listen", error.what());
    }
  }
  return config;
}

std::string read_config_file(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> block;
  ssize_t length = -1;
  while (file && (length = ::read(file.get(), block.data(), block.size())) > 0) {
    if (text.append(block.data(), length).size() > max_config_bytes) {
      throw std::invalid_argument(path + " is larger than a config may be, 1 MiB");
    }
  }
  if (length < 0) {
    throw std::invalid_argument("cannot read " + path + ": " +
                                std::generic_category().message(errno));
  }

  return text;
}

Config load_config(const std::string& path) { return parse_config(read_config_file(path), path); }

void require_no_session(const Config& config) {
  for (const SensorConfig& sensor : config.sensors) {
    if (!sensor.serial.empty() && !sensor.address) {
      throw std::invalid_argument(
          "sensor " + quote(sensor.name) +
          " has only a serial, and data that is listened to or read from a file carries none: "
          "add its address");
    }
    if (sensor.pose_from_unit) {
      throw std::invalid_argument("sensor " + quote(sensor.name) +
                                  " takes its pose from the unit, and data that is listened to or "
                                  "read from a file carries none: give the pose in the config");
    }
  }
}

}  // namespace lidard
