// The daemon's sessions with simulated Gen2 units, over loopback.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <thread>

#include "tests/support/cloud.hpp"
#include "tests/support/live_sources.hpp"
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
             const std::function<bool(const lidard_frame_header&)>& wanted = nullptr) {
    return frame_comes(Reader(stream, sandbox.instance()), frame, wanted);
  }

  Sandbox sandbox;
  Frame frame;
};

TEST_F(Gen2Links, BothGenerationsJoinOneStreamInAnyOrderWithTheirOwnPoses) {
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

TEST_F(Gen2Links, AUnitThatRestartsOrIsCutOffStreamsAgain) {
  const auto daemon = sandbox.start_daemon(entry("hap", 2) + entry("mid", 3));
  const auto hap = sandbox.start_sim(
      2, {"--model", "hap", "--serial", "HAP000000000011", "--power-cut", "3:0.5"});
  // A sanitized simulator falls behind a HAP's rate, and then no frame is whole.
  Reader reader("hap", sandbox.instance());
  EXPECT_TRUE(eventually(
      [&] { return reader.read(frame, 100ms) == Status::ok && frame.header().epoch > 0; }));
  EXPECT_EQ(hap->terminate(), 0);

  const auto mid = sandbox.start_sim(3, {"--model", "mid-360l", "--outage", "3:4"});
  EXPECT_TRUE(daemon->says("mid: lost"));
  EXPECT_TRUE(comes("mid", [](const auto& header) { return header.epoch > 0; }));
}

TEST_F(Gen2Links, FaultCodesAndTheTemperatureAreReportedInWords) {
  const auto daemon = sandbox.start_daemon(entry("mid", 2) + entry("hap", 3));
  const auto mid = sandbox.start_sim(2, {"--model", "mid-360s", "--status", "0x01040002"});
  EXPECT_TRUE(daemon->says("mid: the window is dirty or blocked; clean it (fault 0x0104)"));
  const auto hap =
      sandbox.start_sim(3, {"--model", "hap", "--serial", "HAP000000000011", "--status", "26"});
  EXPECT_TRUE(daemon->says("hap: the window is dirty or blocked; clean it (status field 26)"));
  EXPECT_TRUE(sandbox.status_shows("temperature_celsius[^\n]* 42.5", {"--prometheus"}));
}

TEST_F(Gen2Links, AnUpsideDownUnitIsReportedAndLevelGivesItsPose) {
  const auto daemon = sandbox.start_daemon(entry("mid", 2));
  const auto mid = sandbox.start_sim(2, {"--model", "mid-360l", "--pose", "0,0,0,170,-25,40"});
  ASSERT_TRUE(daemon->says("mid: at rest, gravity is 153 degrees off its pose"));
  const Outcome level = run(sandbox.ctl({"level", "mid"}));
  EXPECT_EQ(level.out, "roll = 170.0\npitch = -25.0\n") << level.err;
  EXPECT_THAT(run(sandbox.ctl({"level", "top"})).err, HasSubstr("no sensor \"top\"; it has mid"));
  sandbox.reload(*daemon, entry("mid", 2) + "[sensor.pose]\n" + level.out);
  EXPECT_TRUE(sandbox.status_shows("^healthy: 1 of 1 sensors streaming on host\n"));
}

TEST_F(Gen2Links, AReloadMayListenAtThePortThatTheUnitsSessionHad) {
  const auto daemon = sandbox.start_daemon(entry("mid", 2));
  const auto mid = sandbox.start_sim(2, {"--model", "mid-360l"});
  ASSERT_TRUE(daemon->says("sampling to UDP port 56301"));
  sandbox.reload(*daemon, fmt::format("listen = '{}:56301'", to_string(sandbox.address(1))));
  EXPECT_TRUE(comes(to_string(sandbox.address(2))));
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
  EXPECT_THAT(other->err(), HasSubstr("stored 0 values"));
}

TEST_F(Gen2Links, AFixedAddressNeedsNoBroadcast) {
  const auto daemon = sandbox.start_daemon(entry("mid", 2) + entry("far", 3) +
                                           "model = 'avia2'\nreturn_mode = 'dual'");
  const auto mid = sandbox.start_sim(2, {"--model", "mid-360s", "--no-discovery"});
  const auto far =
      sandbox.start_sim(3, {"--model", "avia2", "--serial", "AVIA20000000011", "--no-discovery"});
  EXPECT_TRUE(sandbox.status_shows("far +streaming +Avia 2 .*mid +streaming +Mid-360S "));
  EXPECT_TRUE(comes("far", [](const auto& header) { return header.datagrams > 700; }));
}

TEST_F(Gen2Links, AUnitWithoutPointsIsNamedAndNotGivenToASecondDaemon) {
  const auto daemon = sandbox.start_daemon(entry("mid", 2));
  const auto mid = sandbox.start_sim(2, {"--model", "mid-360l", "--loss", "1"});
  EXPECT_TRUE(sandbox.status_shows("no points arrive on UDP port [0-9]+.*firewall.*mid +silent"));
  Words command = sandbox.daemon_command(entry("mid", 2));
  command[2] += "-other";
  EXPECT_THAT(run(command).err, HasSubstr("already takes the sensor at"));
}

TEST_F(Gen2Links, AnUnknownModelStreamsAndAStrangersDataStaysOut) {
  const auto daemon = sandbox.start_daemon(entry("new", 2));
  const LiveUnits unit({{.model = &model_named("Mid-360L"),
                         .device_type = 77,
                         .address = sandbox.address(2),
                         .announce_to = sandbox.address(1)}});
  ASSERT_TRUE(daemon->says("sampling to UDP port "));
  const std::string log = daemon->err();
  EXPECT_THAT(log, HasSubstr("unknown model code"));
  const auto port = static_cast<std::uint16_t>(std::stoi(log.substr(log.find("UDP port ") + 9)));
  send_traffic(without_imu(simulate({.model = &model_named("Mid-360")}, 10ms)), sandbox.address(66),
               {sandbox.address(1), port});
  ASSERT_TRUE(comes("new"));
  EXPECT_NEAR(frame.header().datagrams, 104, 1);
  EXPECT_EQ(daemon->terminate(), 0);
  EXPECT_THAT(daemon->err(), testing::Not(testing::ContainsRegex("stray|surplus|address shared")));
}

TEST_F(Gen2Links, AUnitWithAPpsWireIsGivenTheHostsUtc) {
  const auto daemon = sandbox.start_daemon(entry("mid", 2) + "send_utc = true");
  const auto mid =
      sandbox.start_sim(2, {"--model", "mid-360l", "--time", "pps", "--time-offset", "-5000"});
  EXPECT_TRUE(sandbox.status_shows("synced by GPS, in step with this host\n"));
}

TEST_F(Gen2Links, EveryDatagramOfEachModelsCaptureIsConverted) {
  for (const char* model : {"Mid-360", "Mid-360L", "HAP", "Avia 2"}) {
    const Traffic traffic = without_imu(simulate({.model = &model_named(model)}, 250ms));
    write_traffic(sandbox.path("in.pcap"), traffic);
    EXPECT_THAT(run({"lidard", "convert", sandbox.path("in.pcap"), sandbox.path("out.npz"),
                     "--device", "host"})
                    .err,
                HasSubstr(fmt::format("datagrams={} frames=3 ", traffic.size())));
  }
}

}  // namespace
}  // namespace lidard::test
