// The daemon's sessions with simulated Gen2 units, over loopback.
#include <gmock/gmock.h>

#include "tests/support/cloud.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

using testing::HasSubstr;

class Gen2Links : public testing::Test {
 protected:
  std::string entry(const std::string& name, int host) const {
    return "[[sensor]]\nname = '" + name + "'\naddress = '" + to_string(sandbox.address(host)) +
           "'\n";
  }

  bool comes(const std::string& stream,
             const std::function<bool(const lidard_frame_header&)>& wanted) {
    Reader reader(stream, sandbox.instance());
    return eventually([&] {
      return reader.read(frame, 100ms) == Status::ok &&
             (frame.header().flags & LIDARD_FRAME_PARTIAL) == 0 && wanted(frame.header());
    });
  }

  Sandbox sandbox;
  Frame frame;
};

TEST_F(Gen2Links, L9_BothGenerationsJoinOneStreamInAnyOrderWithTheirOwnPoses) {
  const auto hap =
      sandbox.start_sim(2, {"--model", "hap", "--serial", "HAP000000000011", "--ack-loss", "0.3"});
  const auto daemon = sandbox.start_daemon(entry("hap", 2) + entry("mid", 3) + "pose = 'unit'\n" +
                                           entry("old", 4) + "[[stream]]\nname = 'all'");
  const auto old = sandbox.start_sim(4, {"--model", "mid-70"});
  const auto mid = sandbox.start_sim(
      3, {"--model", "mid-360", "--serial", "MID000000000011", "--pose", "1,2,0.5,180,0,30"});
  ASSERT_TRUE(comes("all", [](const auto& header) { return header.missing_sensors == 0; }));
  std::array<int, 3> on_wall{};
  for (const Point& p : to_cloud(frame).points) {
    on_wall.at(p.sensor) += std::abs(p.x - 20) < 0.1 ? 1 : 0;
  }
  EXPECT_THAT(on_wall, testing::Each(testing::Gt(20)));
  EXPECT_TRUE(comes("mid.imu", [&](const auto&) {
    return frame.section<float>("linear_acceleration")[2] > 9.5F;
  }));
  EXPECT_TRUE(sandbox.status_shows("mid +streaming +Mid-360 +MID00000000001 "));
}

TEST_F(Gen2Links, L3_AUnitThatRestartsOrIsCutOffStreamsAgain) {
  const auto daemon = sandbox.start_daemon(entry("hap", 2) + entry("mid", 3));
  const auto hap = sandbox.start_sim(
      2, {"--model", "hap", "--serial", "HAP000000000011", "--power-cut", "3:0.5"});
  const auto mid = sandbox.start_sim(3, {"--model", "mid-360l", "--outage", "3:3.5"});
  EXPECT_TRUE(comes("hap", [](const auto& header) { return header.epoch > 0; }));
  EXPECT_TRUE(daemon->says("mid: lost"));
  EXPECT_TRUE(comes("mid", [](const auto& header) { return header.epoch > 0; }));
}

TEST_F(Gen2Links, D6_FaultCodesAndTheTemperatureAreReportedInWords) {
  const auto daemon = sandbox.start_daemon(entry("mid", 2));
  const auto mid = sandbox.start_sim(2, {"--model", "mid-360s", "--status", "0x01040002"});
  EXPECT_TRUE(daemon->says("mid: the window is dirty or blocked; clean it (fault 0x0104)"));
  EXPECT_TRUE(sandbox.status_shows("temperature_celsius[^\n]* 42.5", {"--prometheus"}));
}

TEST_F(Gen2Links, StandbyCanBeEnteredAndLeft) {
  const auto daemon = sandbox.start_daemon(entry("mid", 2) + "standby = true");
  const auto mid = sandbox.start_sim(2, {"--model", "mid-360l"});
  EXPECT_TRUE(sandbox.status_shows("^healthy.*mid +standby"));
  sandbox.reload(*daemon, entry("mid", 2));
  EXPECT_TRUE(sandbox.status_shows("mid +streaming"));
  EXPECT_EQ(daemon->terminate(), 0);
}

TEST_F(Gen2Links, AUnitThatIsNotListedIsNeverRedirected) {
  // It answers at a listed address, and is not the unit that the entry means.
  const auto daemon = sandbox.start_daemon(entry("mid", 2) + "serial = '47MDL000000012'");
  const auto other = sandbox.start_sim(2, {"--model", "mid-360"});
  EXPECT_TRUE(daemon->says("ignoring SIMULATED00001 "));
  EXPECT_EQ(other->terminate(), 0);
  EXPECT_THAT(other->err(), HasSubstr("made 0 point datagrams"));
}

}  // namespace
}  // namespace lidard::test
