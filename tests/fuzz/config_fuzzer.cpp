// Configs: our TOML, the vendor's JSON, and a camera's YAML. What is accepted must also run.
#include <fmt/format.h>

#include "daemon/config/config.hpp"
#include "daemon/drivers/livox/import_config.hpp"
#include "tests/fuzz/audit.hpp"
#include "tests/fuzz/fuzzers.hpp"
#include "tests/fuzz/memory_file.hpp"
#include "tests/support/traffic.hpp"

namespace lidard::test {
namespace {

/// The first byte says which of the three the rest is.
Config config_in(ByteSpan input) {
  Choices choices(input);
  const std::uint8_t kind = choices.below(3);
  const ByteSpan bytes = choices.rest();
  const std::string text(bytes.begin(), bytes.end());
  if (kind == 2) {
    const MemoryFile file(bytes);
    return parse_config(
        fmt::format("camera = [{{ calibration = '{}' }}]\nstream = [{{ camera = 'camera' }}]",
                    file.path()),
        "input");
  }
  // The folder does not exist, so that a calibration's path leads to no file of this machine.
  return parse_config(kind == 0 ? text : import_config(text, "input"), "/nonexistent/input");
}

void run_config(ByteSpan input) {
  static const Traffic traffic = simulate({}, 3ms);
  Config config;
  try {
    config = config_in(input);
  } catch (const std::invalid_argument& error) {
    const std::string_view message = error.what();
    promise(message.contains("input"), "an error names the file");
    promise(std::ranges::none_of(message, [](unsigned char c) { return c < ' ' || c == 127; }),
            "an error is one line of text");
  }
  for (const StreamConfig& stream :
       std::span(config.streams).first(std::min(config.streams.size(), 2UL))) {
    const StreamPlan plan{stream.recipe, config.sources_of(stream), config.grace};
    if (plan.frame_bytes() < 4'000'000) {
      Audit audit(plan);
      for (const Sent& sent : traffic) {
        audit.push({.payload = sent.bytes}, {sent.time, sent.time});
      }
      audit.finish();
    }
  }
}

std::vector<Bytes> config_seeds() {
  std::vector<Bytes> seeds;
  // A digit's code leaves the same remainder as the digit.
  for (
      const char* text : {
          R"(0device = "host"
address = "10.0.0.1"
grace_ms = 20
record = "a.pcap"
record_file_mb = 1
record_total_mb = 10
[[sensor]]
name = "front"
serial = "3JEDK3800100011"
model = "Avia"
return_mode = "triple"
scan_pattern = "repetitive"
high_sensitivity = true
pose = "unit"
[[sensor]]
address = "10.0.0.3"
slot = 2
head = 3
imu = false
standby = true
standby_at_stop = true
rain_and_fog = false
fan = true
pose = { x = 1, y = 2, z = 3, roll = 4, pitch = 5, yaw = 6 })",
          R"(0listen = "10.0.0.1:56301"
listen_imu = "10.0.0.1:56401"
sensor = [{ address = "10.0.0.2", name = "a", multicast = "224.1.1.5", send_utc = true }]
[[stream]]
name = "near"
sensors = ["a"]
rate_hz = 50
window_ms = 50
slots = 3
range_m = [0.5, inf]
azimuth_deg = [-30, 30]
elevation_deg = [-30, 30]
reflectivity = [0, 200]
returns = [1, 2]
drop_noise = ["dust"]
keep_boxes = [{ x = [0, 30], y = [-9, 9] }]
drop_boxes = [{ z = [1, 2] }]
deskew = true
voxel_m = 0.1
min_points = 1
scan = { height_m = [-1, 1], bearings = 90 }
datagram_reflectivity = true
mesh = true
mesh_cut = { edge_deg = 3, noise_m = 0.1, grazing_deg = 5 })",
          R"(0stream = [{ camera = "cam", rate_hz = 100 }]
[[camera]]
name = "cam"
size = [32, 20]
intrinsics = { fx = 20, fy = 21, cx = 15, cy = 9 }
distortion = [-0.1, 0.01, 0.001, 0.001, 0]
radius = 2
eps = 0.1
median = true
owner = 0
max_offset_ms = 100
tensor_gap_ms = 100
tensor_size = [8, 4])",
          R"(1{"lidar_config": [{"broadcast_code": "1PQDH5B00100041", "enable_connect": true, "enable_fan": true,
"return_mode": 2, "coordinate": 0, "imu_rate": 1, "extrinsic_parameter_source": 1, "enable_high_sensitivity": true}],
"timesync_config": {"enable_timesync": true, "device_name": "/dev/ttyUSB0"}})",
          R"(1{"hub_config": {"broadcast_code": "13UUG1R00400170", "enable_connect": true, "coordinate": 0},
"lidar_config": [{"broadcast_code": "0TFDG3B006H2Z11", "enable_fan": true, "return_mode": 0, "imu_rate": 1}]})",
          R"(1{"master_sdk": true, "MID360": {"lidar_net_info": {"cmd_data_port": 56100}, "host_net_info":
[{"host_ip": "10.0.0.5", "multicast_ip": "224.1.1.5", "lidar_ip": ["10.0.0.12"], "point_data_port": 4001, "imu_data_port": 4002}]},
"HAP": {"host_net_info": {"point_data_ip": "10.0.0.5", "cmd_data_ip": "10.0.0.5"}},
"lidar_configs": [{"ip": "10.0.0.12", "name": "top", "pcl_data_type": 1, "pattern_mode": 0,
"extrinsic_parameter": {"roll": 1, "pitch": 2, "yaw": 180.5, "x": -650, "y": 0, "z": 5}}]})",
          R"(2image_width: 32
image_height: 20
camera_matrix:
  rows: 3
  data: [20, 0, 15, 0, 21, 9, 0, 0, 1]
distortion_model: rational_polynomial
distortion_coefficients: {data: [-0.1, 0.01, 0.001, 0.001, 0, 0.01, 0, 0]})",
          R"(2cam0: {camera_model: pinhole, intrinsics: [20, 21, 15, 9], resolution: [32, 20],
  distortion_model: equidistant, distortion_coeffs: [-0.02, 0.004, 0, 0]})",
          R"(0stream = [{ camera = "camera", rate_hz = 100 }]
[[camera]]
size = [32, 20]
intrinsics = { fx = 10 }
model = "fisheye"
lidar_to_camera = { rotation = [[0, -1, 0], [0, 0, -1], [1, 0, 0]], translation = [0, 0.1, 0] })"}) {
    seeds.push_back(bytes_of(text));
  }
  return seeds;
}

}  // namespace

const Fuzzer config_fuzzer{"configs", run_config, config_seeds};

}  // namespace lidard::test
