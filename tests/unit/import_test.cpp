#include <gmock/gmock.h>

#include "daemon/config/config.hpp"
#include "daemon/drivers/livox/import_config.hpp"
#include "daemon/drivers/livox/sensor_keys.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

using namespace livox;

using testing::HasSubstr;

Config imported(const std::string& json) {
  return parse_config(import_config(json, "a.json"), "out");
}

TEST(Import, Gen1CodesBecomeWordsAndOnlyEnabledUnitsAreListed) {
  const std::string json = R"({"lidar_config": [
    {"broadcast_code": "1pqdh5b00100041", "enable_connect": true, "return_mode": 2, "imu_rate": 0,
     "extrinsic_parameter_source": 1, "enable_high_sensitivity": true, "colour\n": "red\n[[sensor]]"},
    {"broadcast_code": "0TFDG3U99101431", "enable_connect": false}]})";
  const Config config = imported(json);
  ASSERT_EQ(config.sensors.size(), 1);
  EXPECT_EQ(config.sensors[0].serial, "1PQDH5B00100041");
  EXPECT_EQ(settings_of(config.sensors[0]), (Settings{.return_mode = ReturnMode::dual,
                                                      .imu = false,
                                                      .pose_from_unit = true,
                                                      .high_sensitivity = true}));
  EXPECT_THAT(import_config(json, "a"),
              HasSubstr(R"(# colour\n = "red\n[[sensor]]": lidard has no)"));
}

TEST(Import, Gen2MillimetresBecomeMetresAndGroupsAreKept) {
  const std::string rest =
      R"("MID360": {"host_net_info": [{"host_ip": "10.0.0.5", "multicast_ip": "224.1.1.5",
    "point_data_port": 4001, "imu_data_port": 4002}]},
    "lidar_configs": [{"ip": "10.0.0.12", "name": "top", "extrinsic_parameter": {"yaw": 180.5, "x": -650, "z": 5}}]})";
  const SensorConfig sensor = imported("{" + rest).sensors.at(0);
  EXPECT_EQ(sensor.name, "top");
  EXPECT_EQ(sensor.pose, (Pose{.x_m = -0.65, .z_m = 0.005, .yaw_deg = 180.5}));
  EXPECT_EQ(settings_of(sensor).multicast, parse_ipv4("224.1.1.5"));

  const Config listener = imported(R"({"master_sdk": false, )" + rest);
  EXPECT_EQ(listener.listen, parse_endpoint("224.1.1.5:4001"));
  EXPECT_EQ(listener.listen_imu, parse_endpoint("224.1.1.5:4002"));
}

TEST(Import, ABadFileIsRefusedWithItsCause) {
  for (const auto& [json, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{\n\"lidar_config\": [,", "line 2"},
           {"[]", "not a JSON object"},
           {R"({"a": 1})", "no Livox config"},
           {std::string(100'000, '['), "nested"},
           {R"({"lidar_config": [{"broadcast_code": "1PQDH5B00100041", "return_mode": 7}]})",
            "lidar_config[0].return_mode: must be a number from 0 to 3"},
           {R"({"lidar_configs": [{"ip": "10.0.0"}]})", "lidar_configs[0].ip"},
           {R"({"lidar_configs": [{"ip": "10.0.0.1"}, {"ip": "10.0.0.1"}]})", "same address"}}) {
    EXPECT_THAT([&text = json] { imported(text); },
                testing::ThrowsMessage<std::invalid_argument>(HasSubstr(cause)));
  }
}

TEST(Import, EachVendorFileGivesTheSameValidConfigHoweverItWasSaved) {
  const auto folder = real_data("configs");
  if (!folder) {
    GTEST_SKIP() << "LIDARD_TEST_DATA is not set";
  }

  std::size_t sensors = 0;
  for (const auto& entry : std::filesystem::directory_iterator(*folder)) {
    const std::string clean = read_file(entry.path());
    std::string windows = "\xEF\xBB\xBF";

    for (const char c : clean) {
      windows += c == '\n' ? "\r\n" : std::string(1, c);
    }
    EXPECT_EQ(import_config(windows, ""), import_config(clean, "")) << entry.path();
    sensors += imported(clean).sensors.size();
  }
  EXPECT_EQ(sensors, 8);
}

}  // namespace
}  // namespace lidard::test
