// A simulated Hub, over loopback and in files.
#include <gmock/gmock.h>

#include "tests/support/cloud.hpp"
#include "tests/support/live_sources.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

using testing::HasSubstr;

class Hub : public testing::Test {
 protected:
  bool comes(const std::string& stream, std::uint32_t datagrams, std::uint32_t least_epoch = 0) {
    return frame_comes(Reader(stream, sandbox.instance()), frame, [=](const auto& header) {
      return header.datagrams + 1 >= datagrams && header.datagrams <= datagrams + 1 &&
             header.epoch >= least_epoch;
    });
  }

  Sandbox sandbox;
  Frame frame;
};

TEST_F(Hub, EachLidarIsASensorAlsoAfterARestart) {
  const auto daemon = sandbox.start_daemon();
  const auto hub = sandbox.start_sim(2, {"--hub", "mid-100,horizon", "--power-cut", "2:0.3"});
  EXPECT_TRUE(comes("SIMULATED000013", 100));
  EXPECT_THAT(to_cloud(frame).points, testing::Each(testing::Field(&Point::y, testing::Lt(0))));
  EXPECT_TRUE(comes("SIMULATED000021", 250, 1));
  EXPECT_TRUE(comes("SIMULATED000021.imu", 1));
  EXPECT_TRUE(sandbox.status_shows("^healthy.*011 +streaming +Mid-40.*021 +streaming +Horizon"));
  EXPECT_EQ(list_streams(sandbox.instance()).size(), 5);
}

TEST_F(Hub, ListedLidarsAreWokenSetPosedAndLeftInStandby) {
  const std::string entry =
      "[[sensor]]\nname = 'front'\nserial = 'SIMULATED000021'\npose = 'unit'\nstandby_at_stop = "
      "true\n";
  const auto daemon = sandbox.start_daemon(entry + "return_mode = 'dual'");
  const sim::UnitPlan plan = sim::make_hub({.address = sandbox.address(2),
                                            .announce_to = sandbox.address(1),
                                            .work_state = gen1::WorkState::standby,
                                            .optics = {.pose = {3, 0, 0}},
                                            .faults = {.ack_loss = 0.2}},
                                           {&model_named("Mid-40"), &model_named("Mid-70")});
  LiveUnits hub({plan});
  ASSERT_TRUE(comes("front", 208));
  EXPECT_NEAR(std::ranges::max(to_cloud(frame).points, {}, &Point::x).x, 20, 0.15);
  EXPECT_TRUE(daemon->says("ignoring SIMULATED000011"));
  sandbox.reload(*daemon, entry);
  EXPECT_TRUE(comes("front", 104));
  EXPECT_EQ(daemon->terminate(), 0);
  for (const sim::Unit& lidar : hub.stop().at(0).hub().lidars()) {
    EXPECT_EQ(lidar.work_state(), gen1::WorkState::standby);
    EXPECT_FALSE(lidar.is_connected());
  }
}

TEST_F(Hub, OneWithNoListedLidarIsLetGo) {
  const auto daemon = sandbox.start_daemon("[[sensor]]\nserial = 'ELSEWHERE000011'");
  const auto hub = sandbox.start_sim(2, {"--hub", "mid-40"});
  EXPECT_TRUE(daemon->says("it is a Hub, and none of its LiDARs is in the config"));
}

TEST_F(Hub, ACaptureIsSplitBySlot) {
  ASSERT_EQ(
      run({"lidar-sim", "--model", "hub", "--duration", "0.2", "--pcap", sandbox.path("hub.pcap")})
          .status,
      0);
  const Words convert{"lidard",   "convert", sandbox.path("hub.pcap"), sandbox.path("out.csv"),
                      "--device", "host"};
  EXPECT_THAT(run(convert).err,
              testing::AllOf(HasSubstr("is 127.0.0.2-1-1: datagrams=200 "),
                             HasSubstr("is 127.0.0.2-2-1: datagrams=500 imu_samples=40 ")));
  write_file(sandbox.path("a.toml"), "[[sensor]]\nname = 'top'\naddress = '127.0.0.2'\nslot = 2");
  Words chosen = convert;
  chosen.insert(chosen.end(), {"--config", sandbox.path("a.toml")});
  EXPECT_THAT(run(chosen).err, testing::AllOf(HasSubstr("is top: datagrams=500 "),
                                              HasSubstr("not chosen: 127.0.0.2-1-1")));
}

}  // namespace
}  // namespace lidard::test
