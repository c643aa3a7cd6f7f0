// [[stream]] through the daemon and through convert.
#include <gmock/gmock.h>

#include "tests/support/reference.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

using testing::HasSubstr;

class LiveStreams : public testing::TestWithParam<std::string> {
 protected:
  void start(const std::string& config) {
    daemon = sandbox.start_daemon(config, {"--device", GetParam()});
  }

  bool comes(Reader& reader, const std::function<bool(const lidard_frame_header&)>& wanted) {
    return eventually(
        [&] { return reader.read(frame, 100ms) == Status::ok && wanted(frame.header()); });
  }

  /// Of this sensor's points on the wall at x = 20 m.
  double wall_noise(int sensor) const {
    Points wall = to_cloud(frame).points;
    std::erase_if(wall, [&](const Point& p) {
      return p.sensor != sensor || p.x < 18 || std::abs(p.y) > 9 || p.z < -1;
    });
    EXPECT_GT(wall.size(), 100);
    return root_mean_square(wall, [](const Point& p) { return p.x - 20; });
  }

  Sandbox sandbox;
  std::unique_ptr<Process> daemon;
  Frame frame;
};

INSTANTIATE_TEST_SUITE_P(On, LiveStreams, testing::ValuesIn(device_names()),
                         [](const auto& each) { return each.param; });

bool is_whole(const lidard_frame_header& header) {
  return header.missing_sensors == 0 && (header.flags & LIDARD_FRAME_PARTIAL) == 0;
}

TEST_P(LiveStreams, A10HzAndA100HzStreamHoldTheSamePoints) {
  daemon = sandbox.start_listener(
      "[[sensor]]\nname = 'front'\nmodel = 'avia'\n[[stream]]\nname = 'fast'\nrate_hz = 100",
      {"--device", GetParam()});
  Reader slow("", sandbox.instance());
  Reader fast("fast", sandbox.instance());
  ASSERT_EQ(slow.read(frame, 0s), Status::timeout);
  ASSERT_EQ(fast.read(frame, 0s), Status::timeout);
  const Traffic traffic = exact_traffic(2, 750);
  send_traffic(traffic, sandbox.address(2), sandbox.data_port());
  const Points points = joined(read_clouds(slow, 3));
  EXPECT_EQ(difference(points, decode_plainly(traffic)), "");
  EXPECT_EQ(difference(joined(read_clouds(fast, 30)), points, 0), "");
}

TEST_P(LiveStreams, PosesFromConfigAndUnitMakeOneWallAndASilentSensorIsNamed) {
  start(R"([[sensor]]
name = 'left'
serial = 'SIMULATED000011'
pose = { x = 1, y = 0.5, yaw = 15 }
[[sensor]]
name = 'right'
serial = 'SIMULATED000021'
pose = 'unit'
[[stream]]
name = 'both')");
  const auto left = sandbox.start_sim(2, {"--model", "mid-70", "--pose", "1,0.5,0,0,0,15"});
  const auto right = sandbox.start_sim(3, {"--model", "mid-70", "--serial", "SIMULATED000021",
                                           "--time", "ptp", "--pose", "-2,-0.5,0.3,180,5,-10"});
  Reader reader("both", sandbox.instance());
  ASSERT_TRUE(comes(reader, is_whole));
  EXPECT_LT(wall_noise(0), 0.022);
  EXPECT_LT(wall_noise(1), 0.022);
  EXPECT_THAT(to_cloud(frame).sections.at("sensor_origin"),
              testing::ElementsAre(1, 0.5, 0, -2, -0.5, 0.3F));

  right->signal(SIGKILL);
  EXPECT_TRUE(comes(reader, [](const auto& header) { return header.missing_sensors == 0b10; }));
  EXPECT_LT(wall_noise(0), 0.022);
  EXPECT_TRUE(sandbox.status_shows("both [^\n]* right "));
}

TEST_P(LiveStreams, UpsideDownThePointsAndTheImuTurnTogether) {
  start("[[sensor]]\nname = 'front'\npose = { z = 0.5, roll = 180 }");
  const auto sim = sandbox.start_sim(2, {"--pose", "0,0,0.5,180,0,0", "--turn", "30"});
  Reader points("front", sandbox.instance());
  ASSERT_TRUE(comes(points, is_whole));
  const auto [lowest, highest] = std::ranges::minmax(frame.points(), {}, &lidard_point::z);
  EXPECT_NEAR(lowest.z, -1.5, 0.1);  // The floor.
  EXPECT_GT(highest.z, 5);

  Reader imu("front.imu", sandbox.instance());
  ASSERT_TRUE(comes(imu, is_whole));
  const auto sections = to_cloud(frame).sections;
  const auto are = [](const std::vector<double>& values, double tolerance) {
    return testing::Pointwise(testing::DoubleNear(tolerance), values);
  };
  EXPECT_THAT(sections.at("angular_velocity"), are({0, 0, 0.5236}, 0.015));
  EXPECT_THAT(sections.at("linear_acceleration"), are({0, 0, 9.807}, 0.2));
  EXPECT_THAT(sections.at("imu_position"), are({-0.04165, 0.02326, 0.4716}, 1e-6));
}

TEST_P(LiveStreams, AMid100sHeadsAreOneStreamWithNoSensorListed) {
  start("[[stream]]\nname = 'wide'\ndeskew = true");
  const auto sim = sandbox.start_sim(2, {"--model", "mid-100"});
  Reader reader("wide", sandbox.instance());
  ASSERT_TRUE(comes(reader, [&](const auto& header) {
    return is_whole(header) && frame.section<float>("sensor_origin").size() == 9;
  }));
  EXPECT_TRUE(std::ranges::is_sorted(frame.time_offsets_ns()));
  for (const Point& p : to_cloud(frame).points) {
    ASSERT_NEAR(std::atan2(p.y, p.x) * 57.296, 30 - 30 * p.sensor, 19.3);
  }
  EXPECT_TRUE(daemon->says("wide: frames go out without deskewing"));
}

TEST_P(LiveStreams, AReloadTouchesOnlyTheStreamsThatChange) {
  const std::string base =
      "[[sensor]]\nname = 'front'\n[[stream]]\nname = 'kept'\nwindow_ms = 300\n";
  start(base);
  const auto sim = sandbox.start_sim(2, {"--model", "mid-70"});
  Reader kept("kept", sandbox.instance());
  Reader near("near", sandbox.instance());
  ASSERT_TRUE(comes(kept, is_whole));
  const std::uint64_t generation = frame.header().generation;

  sandbox.reload(*daemon, base + "[[stream]]\nname = 'near'\nrange_m = [0, 9]");
  EXPECT_TRUE(comes(near, [](const auto& header) { return header.filtered_points > 0; }));
  sandbox.reload(
      *daemon,
      base + "[[stream]]\nname = 'near'\nslots = 30");  // Large enough to be made on the side.
  EXPECT_TRUE(comes(near, [](const auto& header) { return header.filtered_points == 0; }));
  sandbox.reload(*daemon, base);
  EXPECT_TRUE(eventually([&] { return near.read(frame, 0s) == Status::no_daemon; }));

  ASSERT_EQ(kept.read(frame, 30s, Which::latest), Status::ok);
  EXPECT_EQ(frame.header().generation, generation);
  EXPECT_EQ(frame.header().epoch, 0);
}

TEST_P(LiveStreams, AMeshIsSavedWithItsFacesAndAsAPicture) {
  start("[[stream]]\nname = 'surface'\nmesh = true");
  const auto sim = sandbox.start_sim(2, {"--model", "mid-70"});
  Reader reader("surface", sandbox.instance());
  ASSERT_TRUE(comes(reader, is_whole));
  EXPECT_GT(frame.triangles().size(), 3 * frame.points().size());
  for (const char* name : {"a.ply", "a.png"}) {
    EXPECT_EQ(run(sandbox.ctl({"save", "surface", sandbox.path(name)})).status, 0);
  }
  EXPECT_THAT(read_file(sandbox.path("a.ply")),
              testing::ContainsRegex("element face [1-9][0-9]{3}"));
  EXPECT_THAT(read_file(sandbox.path("a.png")), testing::StartsWith("\x89PNG"));
}

TEST(ConvertStreams, AMergedStreamHasEveryPointOfEverySensorInTimeOrder) {
  const Sandbox sandbox;
  const std::string capture = sandbox.path("two.pcap");
  ASSERT_EQ(run({"lidar-sim", "--count", "2", "--duration", "0.7", "--reorder", "0.05", "--pcap",
                 capture})
                .status,
            0);
  const auto points_of = [&](const std::string& address) {
    run({"lidard", "convert", capture, sandbox.path("one.csv"), "--device", "host", "--stream",
         address});
    return std::ssize(joined(parse_csv(sandbox.path("one.csv"))));
  };
  const std::array counts{points_of("127.0.0.2"), points_of("127.0.0.3")};
  for (const std::string sensors :
       {"", "[[sensor]]\naddress = '127.0.0.2'\n[[sensor]]\naddress = '127.0.0.3'\n"}) {
    write_file(sandbox.path("c.toml"), sensors + "[[stream]]\nname = 'both'\nrate_hz = 100");
    const Outcome outcome = run({"lidard", "convert", capture, sandbox.path("both.csv"), "--device",
                                 "host", "--config", sandbox.path("c.toml"), "--stream", "both"});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("sensor 1 is 127.0.0.3"));
    const Clouds frames = parse_csv(sandbox.path("both.csv"));
    EXPECT_THAT(frames.size(), testing::AnyOf(70, 71));
    for (const Cloud& merged : frames) {
      ASSERT_TRUE(std::ranges::is_sorted(merged.points, {}, &Point::time_ns));
    }
    for (const int sensor : {0, 1}) {
      EXPECT_EQ(std::ranges::count(joined(frames), sensor, &Point::sensor), counts.at(sensor));
    }
  }
}

}  // namespace
}  // namespace lidard::test
