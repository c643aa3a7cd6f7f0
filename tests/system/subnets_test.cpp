// Broadcast and multicast, between networks of the test's own.
#include <gmock/gmock.h>

#include "daemon/config/config.hpp"
#include "tests/support/cloud.hpp"
#include "tests/support/namespaces.hpp"

namespace lidard::test {
namespace {

using testing::HasSubstr;

class Subnets : public InNamespaces {
 protected:
  static std::unique_ptr<Process> start(const Process& network, const Sandbox& box,
                                        const std::string& config) {
    return std::make_unique<Process>(daemon_within(network, box, config));
  }

  static Words unit(const Process& network, const std::string& model, const std::string& address,
                    const std::string& serial, const std::string& pose = "0,0,0,0,0,0") {
    return within(network, {"lidar-sim", "--model", model, "--address", address, "--serial", serial,
                            "--pose", pose});
  }

  Frame frame;
};

TEST_F(Subnets, NamesAndPosesFollowTheSerialsOnTwoSubnetsThatComeLate) {
  const auto host = new_network();
  const auto one = new_network();
  const auto two = new_network();
  connect("one", *host, "192.168.1.50", *one, "192.168.1.11 192.168.1.12 192.168.1.13");
  const Process hap(unit(*one, "hap", "192.168.1.11", "HAP000000000011", "-1,0.5,0,0,0,20"));
  const Process unlisted(unit(*one, "mid-360l", "192.168.1.13", "OTHER0000000011"));
  const auto daemon = start(*host, sandbox, R"(
    sensor = [{ name = 'avia', serial = 'AVIA00000000011', pose = { x = 2 } },
              { name = 'mid', serial = 'mid00000000001', pose = { x = 1, z = 0.5, roll = 180 } },
              { name = 'hap', serial = 'HAP00000000001', pose = { x = -1, y = 0.5, yaw = 20 } }]
    stream = [{ name = 'all' }])");
  ASSERT_TRUE(daemon->says("hap: streaming"));
  connect("two", *host, "192.168.2.50", *two, "192.168.2.12");
  const Process mid(unit(*two, "mid-360", "192.168.2.12", "MID000000000011", "1,0,0.5,180,0,0"));
  const Process avia(unit(*one, "avia", "192.168.1.12", "AVIA00000000011", "2,0,0,0,0,0"));

  ASSERT_TRUE(frame_comes(Reader("all", sandbox.instance()), frame, [](const auto& header) {
    return header.missing_sensors == 0 && header.points > 50'000;
  }));
  std::array<int, 3> on_wall{};
  for (const Point& p : to_cloud(frame).points) {
    on_wall.at(p.sensor) += std::abs(p.x - 20) < 0.1 && std::abs(p.y) < 9 && p.z > -1.4 ? 1 : 0;
  }
  EXPECT_THAT(on_wall, testing::Each(testing::Gt(20)));
  EXPECT_TRUE(daemon->says("ignoring OTHER000000001 at 192.168.1.13"));
}

TEST_F(Subnets, DiscoverAndDoctorFindBothGenerationsAndAnAddressCanBeSet) {
  const auto host = new_network();
  const auto wire = new_network();
  connect("wire", *host, "192.168.1.50", *wire, "192.168.1.11 192.168.1.12 192.168.7.12");
  const Process old(unit(*wire, "mid-40", "192.168.1.11", "OLD000000000011"));
  const Process mid(unit(*wire, "mid-360", "192.168.1.12", "MID000000000011"));
  const Process far(unit(*wire, "hap", "192.168.7.12", "HAP000000000011"));
  const Outcome found = run(within(*host, {"lidard", "discover"}));
  EXPECT_EQ(parse_config(found.out, "stdout").sensors.size(), 3) << found.err;
  EXPECT_THAT(found.out, testing::AllOf(HasSubstr("# Mid-360 at 192.168.1.12\n"),
                                        HasSubstr("# HAP at 192.168.7.12; out of reach")));
  EXPECT_THAT(run(within(*host, {"lidard", "doctor", "--device", "host"})).out,
              HasSubstr("FAULT network: HAP00000000001 is at 192.168.7.12"));
  EXPECT_THAT(
      run(within(*host, {"lidard", "discover", "--set-ip", "mid00000000001", "192.168.1.9"})).err,
      HasSubstr("has stored 192.168.1.9 and is restarting"));
}

TEST_F(Subnets, TwoUnitsInOneGroupReachTheirMasterAndAListener) {
  const auto host = new_network();
  const auto wire = new_network();
  const Sandbox other;
  const auto listener =
      start(*host, other, "listen = '224.1.1.5:56301'\nlisten_imu = '224.1.1.5:56401'");
  const auto master =
      start(*host, sandbox, R"(sensor = [{ address = '192.168.1.11', multicast = '224.1.1.5' },
              { address = '192.168.1.12', multicast = '224.1.1.5' }])");
  ASSERT_TRUE(listener->says("listening on"));
  connect("wire", *host, "192.168.1.50", *wire, "192.168.1.11 192.168.1.12");
  const Process one(unit(*wire, "mid-360", "192.168.1.11", "ONE000000000011"));
  const Process two(unit(*wire, "mid-360", "192.168.1.12", "TWO000000000011"));
  for (const std::string& instance : {sandbox.instance(), other.instance()}) {
    for (const char* stream : {"192.168.1.11", "192.168.1.12", "192.168.1.12.imu"}) {
      EXPECT_TRUE(frame_comes(Reader(stream, instance), frame)) << stream;
    }
  }
  EXPECT_EQ(master->terminate(), 0);
  EXPECT_THAT(master->err(), testing::Not(HasSubstr("stranger")));
}

}  // namespace
}  // namespace lidard::test
