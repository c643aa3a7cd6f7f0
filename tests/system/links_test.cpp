// The daemon's sessions with simulated units, over loopback.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <atomic>
#include <future>

#include "daemon/config/config.hpp"
#include "daemon/net/udp_socket.hpp"
#include "tests/support/cloud.hpp"
#include "tests/support/live_sources.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string front = "[[sensor]]\nname = 'front'\nserial = 'simulated000011'\n";

class Links : public testing::Test {
 protected:
  /// Reads on until a frame that is whole, and checks that it had no loss.
  static Cloud whole_frame(Reader& reader) {
    Frame frame;
    while (reader.read(frame, 30s) == Status::ok) {
      if (frame.header().flags == 0) {
        EXPECT_EQ(frame.header().lost_datagrams, 0);
        return to_cloud(frame);
      }
    }
    ADD_FAILURE() << "no whole frame came";
    return {};
  }

  /// A Mid-70 in this process, so that the test can look at it afterwards.
  void start_unit(sim::UnitPlan plan = {}) {
    plan.model = &model_named("Mid-70");
    plan.address = sandbox.address(2);
    plan.announce_to = sandbox.address(1);
    unit.emplace(std::vector{plan});
  }

  sim::Unit stop_unit() { return unit.value().stop().at(0).unit(); }

  Sandbox sandbox;
  Reader reader{"", sandbox.instance()};
  std::optional<LiveUnits> unit;
};

TEST_F(Links, EveryModelStreamsUnderItsSerial) {
  const auto daemon = sandbox.start_daemon();
  const std::vector<std::pair<std::string, int>> datagrams_a_frame{
      {"Mid-40", 100}, {"Mid-70", 104}, {"Horizon", 250}, {"Tele-15", 250}, {"Avia", 250}};
  int host = 2;
  for (const auto& [model, datagrams] : datagrams_a_frame) {
    const std::string serial = fmt::format("SIMULATED000{:02}1", host);
    const auto sim = sandbox.start_sim(host++, {"--model", model, "--serial", serial});
    Reader stream(serial, sandbox.instance());
    EXPECT_NEAR(whole_frame(stream).header.datagrams, datagrams, 1) << model;
    EXPECT_THAT(daemon->err(), HasSubstr(fmt::format("connected to {} {}", model, serial)));
  }
  EXPECT_EQ(list_streams(sandbox.instance()).size(), 5 + 3);  // Three have an IMU.
  EXPECT_EQ(daemon->terminate(), 0) << daemon->err();
}

TEST_F(Links, AMid100sHeadsStreamAtOnceAndOnlyListedOnesAreTaken) {
  const auto daemon =
      sandbox.start_daemon(front + fmt::format("[[sensor]]\nname = 'right'\naddress = '{}'",
                                               to_string(sandbox.address(4))));
  const auto sim = sandbox.start_sim(2, {"--model", "mid-100"});
  Reader right("right", sandbox.instance());
  EXPECT_THAT(whole_frame(reader).points, testing::Each(testing::Field(&Point::y, testing::Gt(0))));
  EXPECT_THAT(whole_frame(right).points, testing::Each(testing::Field(&Point::y, testing::Lt(0))));
  EXPECT_TRUE(daemon->says("ignoring SIMULATED000012"));
  EXPECT_EQ(daemon->terminate(), 0) << daemon->err();
}

TEST_F(Links, AStoppingDaemonStopsSamplingAndDisconnects) {
  const auto daemon = sandbox.start_daemon();
  start_unit();
  whole_frame(reader);
  EXPECT_EQ(daemon->terminate(), 0) << daemon->err();
  const sim::Unit left = stop_unit();
  EXPECT_FALSE(left.is_connected());
  EXPECT_EQ(left.requests().at(gen1::Command::sampling), Bytes{0});
  EXPECT_TRUE(sandbox.segments().empty());
}

TEST_F(Links, AUnitThatReturnsAtANewAddressKeepsItsStreamAndSettings) {
  const auto daemon = sandbox.start_daemon(front + "return_mode = 'dual'");
  std::optional<std::uint64_t> generation;
  for (std::uint32_t epoch = 0; epoch < 3; ++epoch) {
    const auto sim = sandbox.start_sim(epoch < 2 ? 2 : 9, {"--model", "mid-70"});
    Cloud frame;
    do {
      frame = whole_frame(reader);
    } while (frame.header.epoch < epoch && !HasFailure());
    EXPECT_NEAR(frame.header.datagrams, 208, 1);
    EXPECT_EQ(frame.header.generation, generation.value_or(frame.header.generation));
    generation = frame.header.generation;
  }
  EXPECT_EQ(daemon->terminate(), 0) << daemon->err();
}

TEST_F(Links, APulledCableCostsOnlyWhatWasSentMeanwhile) {
  const auto daemon = sandbox.start_daemon();
  const auto sim = sandbox.start_sim(2, {"--model", "mid-40", "--outage", "1:1"});
  std::uint32_t lost = 0;
  while (lost == 0) {
    lost = read_clouds(reader, 1).at(0).header.lost_datagrams;
  }
  EXPECT_EQ(whole_frame(reader).header.epoch, 0);
  EXPECT_EQ(sim->terminate(), 0);
  EXPECT_THAT(sim->err(), HasSubstr(fmt::format("of which {} were lost", lost)));
}

TEST_F(Links, AUnitInStandbyIsWoken) {
  const auto daemon = sandbox.start_daemon();
  start_unit({.work_state = gen1::WorkState::standby});
  EXPECT_GT(whole_frame(reader).points.size(), 5000);
  EXPECT_THAT(daemon->err(), HasSubstr("in standby; waking it"));
}

TEST_F(Links, AConfiguredStandbyIsNoFault) {
  const auto daemon = sandbox.start_daemon(front + "standby = true");
  start_unit();
  EXPECT_TRUE(daemon->says("in standby, as configured"));
  Frame frame;
  EXPECT_EQ(reader.read(frame, 0s), Status::timeout);
  EXPECT_EQ(daemon->terminate(), 0);
  EXPECT_THAT(daemon->err(), Not(testing::ContainsRegex("warning|error")));
  EXPECT_EQ(stop_unit().work_state(), gen1::WorkState::standby);
}

TEST_F(Links, ASecondDaemonFailsClearlyAndTheFirstLosesNothing) {
  const auto daemon = sandbox.start_daemon(front);
  start_unit();
  whole_frame(reader);
  auto frames = std::async(std::launch::async, [&] { return read_clouds(reader, 10); });

  Words command = sandbox.daemon_command(front);
  const Outcome same_instance = run(command);
  EXPECT_EQ(same_instance.status, 1);
  EXPECT_THAT(same_instance.err, HasSubstr("another lidard is running as instance"));
  command[2] += "-other";
  const Outcome same_sensor = run(command);
  EXPECT_EQ(same_sensor.status, 1);
  EXPECT_THAT(same_sensor.err, HasSubstr("already takes sensor SIMULATED000011"));

  const Clouds seen = frames.get();
  ASSERT_EQ(seen.size(), 10);
  EXPECT_EQ(seen.back().header.sequence - seen.front().header.sequence, 9);
  EXPECT_EQ(list_streams(sandbox.instance()).size(), 2);
  EXPECT_EQ(daemon->terminate(), 0);
  EXPECT_THAT(daemon->err(), Not(testing::ContainsRegex("warning|lost=")));
}

TEST_F(Links, AStrangerOnASessionsDataPortIsDroppedAndCounted) {
  const auto daemon = sandbox.start_daemon();
  start_unit();
  whole_frame(reader);
  const std::string log = daemon->err();
  const auto port = static_cast<std::uint16_t>(std::stoi(log.substr(log.find("UDP port ") + 9)));
  send_traffic(exact_traffic(2, 40), sandbox.address(66), {sandbox.address(1), port});
  UdpSocket({sandbox.address(66)})
      .send(Bytes(30, 0xAA), {sandbox.address(1), gen1::announcement_port});
  for (int i = 0; i < 3; ++i) {
    EXPECT_NEAR(whole_frame(reader).header.datagrams, 104, 1);
  }
  EXPECT_EQ(daemon->terminate(), 0);
  EXPECT_THAT(daemon->err(),
              testing::AllOf(HasSubstr("stranger=40\n"), HasSubstr("bad_control=1")));
}

TEST_F(Links, LostAcksWarningsAndAnIgnoredCommandStillLeadToFrames) {
  const auto daemon = sandbox.start_daemon(front + "return_mode = 'dual'");
  start_unit({.status = 0x40000040,
              .silent_commands = {gen1::Command::coordinates},
              .faults = {.ack_loss = 0.5}});
  const Cloud frame = whole_frame(reader);
  EXPECT_NEAR(frame.header.datagrams, 208, 1);
  EXPECT_EQ(frame.header.sensor_status, 0x40000040);
}

TEST_F(Links, ASensorThatWasFoundRatherThanListedIsClaimedToo) {
  const auto daemon = sandbox.start_daemon();
  start_unit();
  whole_frame(reader);
  Words command = sandbox.daemon_command(front);
  command[2] += "-other";
  EXPECT_THAT(run(command).err, HasSubstr("already takes sensor SIMULATED000011"));
}

TEST_F(Links, DiscoverPrintsAValidConfigAndSetsAnAddress) {
  start_unit();
  const Words discover{"lidard", "discover", "--address", to_string(sandbox.address(1))};
  const Outcome found = run(discover);
  EXPECT_THAT(found.out, HasSubstr("# Mid-70 at " + to_string(sandbox.address(2)) + "\n"));
  EXPECT_EQ(parse_config(found.out, "stdout").sensors.at(0).serial, "SIMULATED000011");

  Words set = discover;
  set.insert(set.end(), {"--set-ip", "simulated00001", "10.1.2.3/16"});
  const Outcome outcome = run(set);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(stop_unit().requests().at(gen1::Command::set_ip),
            (Bytes{1, 10, 1, 2, 3, 255, 255, 0, 0, 10, 1, 0, 1}));
  EXPECT_THAT(run(set).err, HasSubstr("SIMULATED000011 did not announce itself"));
}

}  // namespace
}  // namespace lidard::test
