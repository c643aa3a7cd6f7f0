#include <gmock/gmock.h>

#include "daemon/config/sensor_matcher.hpp"
#include "daemon/drivers/livox/sensor_keys.hpp"

namespace lidard {
namespace {

using namespace livox;

using testing::AllOf;
using testing::HasSubstr;

const std::string two_sensors = R"(device = "gpu"
grace_ms = 25

[[sensor]]
name = "front"
serial = "3jedk3800100011"
return_mode = "triple"
pose = { x = 1.2, y = 0, z = 1.6, roll = 0, pitch = 5, yaw = -90 }

[[sensor]]
address = "192.168.1.12"
model = "mid70"
imu = false
standby = true
)";

bool are_equal(const std::vector<SensorConfig>& a, const std::vector<SensorConfig>& b) {
  const auto fields = [](const SensorConfig& s) {
    return std::tuple(s.name, s.serial, s.address, s.slot, s.head, s.model, s.imu, s.pose,
                      s.has_pose, s.pose_from_unit, settings_of(s));
  };
  return std::ranges::equal(a, b, {}, fields, fields);
}

TEST(Config, EveryKeyArrives) {
  const Config config = parse_config(two_sensors, "a.toml");
  EXPECT_EQ(config.device, "gpu");
  EXPECT_EQ(config.grace, 25ms);
  const SensorConfig front{.name = "front",
                           .serial = "3JEDK3800100011",
                           .pose = {1.2, 0, 1.6, 0, 5, -90},
                           .has_pose = true,
                           .driver_settings = {Settings{.return_mode = ReturnMode::triple}}};
  const SensorConfig rear{.name = "192.168.1.12",
                          .address = Ipv4{{192, 168, 1, 12}},
                          .model = &model_named("Mid-70"),
                          .imu = false,
                          .driver_settings = {Settings{.imu = false, .standby = true}}};
  EXPECT_TRUE(are_equal(config.sensors, {front, rear}));
}

TEST(Config, AFileSavedOnWindowsMeansTheSame) {
  std::string windows = "\xEF\xBB\xBF";
  for (const char c : two_sensors) {
    windows += c == '\n' ? std::string("\r\n") : std::string(1, c);
  }
  EXPECT_TRUE(
      are_equal(parse_config(windows, "a").sensors, parse_config(two_sensors, "a").sensors));
}

TEST(Config, TheLabelsSerialIsEnough) {
  EXPECT_EQ(parse_config("[[sensor]]\nserial='3JEDK380010001'", "a").sensors.at(0).serial,
            "3JEDK3800100011");
}

TEST(Config, AMistakeNamesTheFileTheLineAndTheFix) {
  const std::vector<std::tuple<std::string, int, std::string>> mistakes{
      {"\ndevise = 'gpu'", 2, R"(did you mean "device"?)"},
      {"[[sensors]]", 1, R"(did you mean "sensor"?)"},
      {"frobnicate = 1", 1, "the keys here are device"},
      {"[sensor]\nname = 'a'", 1, "[[sensor]]"},
      {"device = 3", 1, "in quotes"},
      {"\n\ndevice = gpu", 3, ""},
      {"grace_ms = nan", 1, "from 1 to 400"},
      {"grace_ms = '5'", 1, "without quotes"},
      {"grace_ms = true", 1, "a number"},
      {"listen = '1.2.3.4:70000'", 1, "IP:PORT"},
      {"listen = '1.2.3.4:5'\n[[sensor]]\nserial = '3JEDK3800100011'", 1, "add its address"},
      {"[[sensor]]\nreturn_mode = 'quad'", 2, "first, strongest, dual or triple"},
      {"[[sensor]]\nmodel = 'horizon'\nreturn_mode = 'triple'", 3, "a Horizon gives 2"},
      {"[[sensor]]\nmodel = 'avia'\nfan = true", 3, "no such setting"},
      {"[[sensor]]\nscan_pattern = 'rosette'", 2, "non-repetitive"},
      {"[[sensor]]\nmodel = 'VLP-16'", 2, "Avia"},
      {"[[sensor]]\nname = '../up'", 2, "letters, digits"},
      {"[[sensor]]\nname = 'a.imu'", 2, ".imu"},
      {"[[sensor]]\nserial = '123'", 2, "label"},
      {"[[sensor]]\naddress = '1.2.3'", 2, "IPv4"},
      {"[[sensor]]\nimu = 1", 2, "true or false"},
      {"[[sensor]]\npose = [1, 2]", 2, "must be a table"},
      {"[[sensor]]\npose = { yaww = 1 }", 2, R"("yaw")"},
      {"[[sensor]]\npose = { x = inf }", 2, "from -1000 to 1000"},
      {"[[sensor]]\naddress = '1.1.1.1'\n[[sensor]]", 3, "a serial or an address"},
      {"[[sensor]]\naddress = '1.1.1.1'\n[[sensor]]\naddress = '1.1.1.1'", 4, "same address"},
      {"[[sensor]]\npose = 'stored'", 2, R"(use "unit")"},
      {"listen = '1.2.3.4:5'\n[[sensor]]\npose = 'unit'", 1, "give the pose in the config"},
      {"[[sensor]]\nname = 'a'\n[[stream]]\nsensors = ['b']", 4,
       R"(no [[sensor]] is named "b"; the names are a)"},
      {"[[sensor]]\nname = 'a'\n[[stream]]\nsensors = ['a', 'a']", 4, "twice"},
      {"[[sensor]]\nname = 'a'\n[[stream]]\nname = 'a'", 4, "has a stream of that name"},
      {"[[sensor]]\nmodel = 'mid-70'\n[[stream]]\ndeskew = true", 4, "needs a gyro"},
      {"[[stream]]\nname = 'a'\n[[stream]]\nname = 'a'", 4, "also named"},
      {"[[stream]]\nsensors = 'a'", 2, "a list of names"},
      {"[[stream]]\nsensors = []", 2, "leave it out"},
      {"[[stream]]\nrate_hz = 101", 2, "from 0.5 to 100"},
      {"[[stream]]\nwindow_ms = 4001", 2, "to 4000"},
      {"[[stream]]\nwindow_ms = 50", 2, "50 ms is shorter than the period, 100 ms"},
      {"[[stream]]\nwindow_ms = 4000\nslots = 100", 3,
       "100 frames of up to 61.9 MiB needs 6250 MiB, and the limit is 2048"},
      {"[[stream]]\nrange_m = [5, 1]", 2, "comes first: [1, 5]"},
      {"[[stream]]\nrange_m = [5]", 2, "[LOW, HIGH]"},
      {"[[stream]]\nmesh_cut = { edge_deg = 1 }", 2, "without mesh = true"},
      {"[[stream]]\nmesh = true\nvoxel_m = 1\nrange_m = [0, 10]", 2, "no surface"},
      {"[[stream]]\nrange_m = 40", 2, "square brackets"},
      {"[[stream]]\nrange_m = [nan, 4]", 2, "from 0 to inf"},
      {"[[stream]]\nreturns = [1.5]", 2, "some of 1, 2 and 3"},
      {"[[stream]]\ndrop_noise = ['fog']", 2, "rain_and_fog"},
      {"[[stream]]\ndrop_boxes = { x = [0, 1] }", 2, "a list of boxes"},
      {"[[stream]]\nmin_points = 2", 2, "needs voxel_m"},
      {"[[stream]]\nvoxel_m = 0", 2, "from 1e-06"},
      {"[[stream]]\nscan = { bearings = 2.5 }", 2, "whole number"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { parse_config(std::get<0>(mistake), "a.toml"); },
                testing::ThrowsMessage<std::invalid_argument>(
                    AllOf(HasSubstr("a.toml:" + std::to_string(std::get<1>(mistake)) + ": "),
                          HasSubstr(std::get<2>(mistake)))))
        << std::get<0>(mistake);
  }
}

TEST(Config, AFrameTooLargeIsRefusedWithTheFigures) {
  std::string text = "[[stream]]\nwindow_ms = 4000\n";
  for (int host = 1; host <= 5; ++host) {
    text += "[[sensor]]\naddress = '10.0.0." + std::to_string(host) + "'\n";
  }
  EXPECT_THAT([&] { parse_config(text, "a.toml"); },
              testing::ThrowsMessage<std::invalid_argument>(
                  HasSubstr("a.toml:2: window_ms: a window of 4000 ms over 5 sensor(s) can hold "
                            "14748000 returns, and the limit is 12000000")));
}

TEST(Config, EveryKeyOfAStreamIsRead) {
  const Config config = parse_config(two_sensors + std::string(R"(
[[stream]]
rate_hz = 30
window_ms = 100
[[stream]]
name = "near"
sensors = ["front"]
rate_hz = 50
window_ms = 210
range_m = [0.5, inf]
azimuth_deg = [150, -150]
elevation_deg = [-5, 10]
reflectivity = [1, 150]
returns = [1, 2]
drop_noise = ["dust"]
keep_boxes = [{ z = [0, 2] }]
drop_boxes = [{ x = [-1, 3], y = [-1, 1] }]
deskew = true
scan = { height_m = [0.2, 1], bearings = 360 }
voxel_m = 0.1
min_points = 2
datagram_reflectivity = true
slots = 20)"),
                                     "a.toml");
  const StreamConfig& all = config.streams.at(0);
  EXPECT_EQ(all.name, "stream1");
  EXPECT_THAT(all.sensors, testing::ElementsAre("front", "192.168.1.12"));
  EXPECT_EQ(all.recipe.window, 3 * 33'333'333ns);
  const Filters filters{{.low = 0.5},
                        {150, -150},
                        {-5, 10},
                        {1, 150},
                        {1, 2},
                        {"dust"},
                        {{Bounds{}, Bounds{}, Bounds{0, 2}}},
                        {{Bounds{-1, 3}, Bounds{-1, 1}}}};
  EXPECT_EQ(
      config.streams.at(1).recipe,
      (Recipe{20ms, 210ms, filters, true, PlanarScan{{0.2, 1}, 360}, VoxelGrid{0.1, 2}, true}));
  EXPECT_EQ(config.streams.at(1).slots, 20);
}

std::string name_of(const SensorMatcher& matcher, const std::string& serial,
                    const std::string& address) {
  return matcher.identify({{parse_ipv4(address)}, false, serial})
      .value_or(SensorConfig{"ignored"})
      .name;
}

TEST(SensorMatcher, WithNoListEveryUnitIsTaken) {
  EXPECT_EQ(name_of(SensorMatcher({}), "ABC", "1.1.1.1"), "ABC");
  EXPECT_EQ(name_of(SensorMatcher({}), "", "1.1.1.1"), "1.1.1.1");
}

TEST(SensorMatcher, WithAListOnlyThoseAreTakenAndASerialOutranksAnAddress) {
  const SensorMatcher matcher(parse_config(two_sensors, "a").sensors);
  EXPECT_EQ(name_of(matcher, "3JEDK3800100011", "192.168.1.12"), "front");
  EXPECT_EQ(name_of(matcher, "OTHER", "192.168.1.12"), "192.168.1.12");
  EXPECT_EQ(name_of(matcher, "OTHER", "192.168.1.13"), "ignored");
}

TEST(SensorMatcher, TheOnlySensorThereIsStaysTheFirstOne) {
  SensorMatcher matcher(parse_config("[[sensor]]\nname = 'top'", "a").sensors);
  EXPECT_EQ(name_of(matcher, "B", "1.1.1.2"), "top");
  matcher.confirm({{parse_ipv4("1.1.1.1")}, false, "A"});
  EXPECT_EQ(name_of(matcher, "B", "1.1.1.2"), "ignored");
  EXPECT_EQ(name_of(matcher, "A", "1.1.1.3"), "top");
}

TEST(Config, EverySettingArrives) {
  const Config config = parse_config(
      "[[sensor]]\nscan_pattern = 'repetitive'\nhigh_sensitivity = false\nfan = true\n"
      "rain_and_fog = false\nstandby_at_stop = true\nsend_utc = true",
      "a");
  EXPECT_EQ(settings_of(config.sensors.at(0)), (Settings{.standby_at_stop = true,
                                                         .send_utc = true,
                                                         .repetitive_scan = true,
                                                         .high_sensitivity = false,
                                                         .rain_and_fog = false,
                                                         .fan = true}));
}

}  // namespace
}  // namespace lidard
