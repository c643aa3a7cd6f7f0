// Junk and forged announcements, from addresses of the test's own on loopback.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "daemon/drivers/livox/gen1_control.hpp"
#include "daemon/net/udp_socket.hpp"
#include "tests/stress/length.hpp"
#include "tests/stress/live.hpp"

namespace lidard::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Floods : public testing::Test {
 protected:
  /// Some thousands a second: junk, new LiDARs, new Hubs, and the given serials at wrong addresses.
  std::jthread flood(const Words& serials, const std::vector<std::uint16_t>& more_ports) {
    return std::jthread([=, this](const std::stop_token& token) {
      std::mt19937 random(1);
      for (int round = 0; !token.stop_requested(); ++round) {
        const UdpSocket socket({sandbox.address(100 + round % 150)});
        const Bytes junk(random() % 1500, static_cast<std::uint8_t>(random()));
        const Endpoint discovery{sandbox.address(1), gen1::announcement_port};
        socket.send(junk, discovery);
        for (const std::uint16_t port : more_ports) {
          socket.send(junk, {discovery.address, port});
        }
        const auto announce = [&](const std::string& serial, std::uint8_t type) {
          socket.send(gen1::encode(gen1::to_frame({serial, type}, 0)), discovery);
        };
        announce(fmt::format("FORGED{}", round), round % 2 == 0 ? 0 : 7);
        for (const std::string& serial : serials) {
          announce(serial, 6);
        }
        ++rounds;
        std::this_thread::sleep_for(is_sanitized ? 2000us : 500us);
      }
    });
  }

  void outlast(int count) {
    const int end = rounds + count;
    while (rounds < end) {
      std::this_thread::sleep_for(10ms);
    }
  }

  Sandbox sandbox;
  std::atomic<int> rounds = 0;
  const int length = short_or_long(is_sanitized ? 1000 : 4000, 100'000);
};

TEST_F(Floods, ListedSensorsKeepTheirSessionsAndALateOneGetsIts) {
  const sim::UnitPlan running = signing_unit(sandbox, 2, "Mid-70");
  const sim::UnitPlan resting = signing_unit(sandbox, 3, "Mid-70");
  const sim::UnitPlan late = signing_unit(sandbox, 4, "Mid-70");
  const sim::UnitPlan absent = signing_unit(sandbox, 5, "Mid-70");  // So that Hubs are tried.
  const auto daemon =
      sandbox.start_daemon(entry_for(running) + entry_for(late) + entry_for(absent) +
                           entry_for(resting) + "standby = true");
  const Witness first(sandbox, "s2");
  const Witness second(sandbox, "s4");
  const LiveUnits units({running, resting});
  ASSERT_TRUE(first.sees_frames() && daemon->says("in standby, as configured") &&
              daemon->says("UDP port "));
  const std::string start = daemon->err();
  const auto data_port =
      static_cast<std::uint16_t>(std::stoi(start.substr(start.find("UDP port ") + 9)));

  std::jthread flooding = flood({running.serial, resting.serial}, {data_port});
  outlast(500);
  const LiveUnits more({late});
  ASSERT_TRUE(second.sees_frames(10)) << daemon->err();
  const Footprint before(daemon->pid());
  outlast(length);
  flooding = {};
  expect_flat(before, daemon->pid());
  ASSERT_TRUE(first.sees_frames());
  const std::string log = daemon->err();
  EXPECT_EQ(count_of("connected to", log), 3) << log;
  EXPECT_THAT(log, Not(HasSubstr("connecting again")));
  EXPECT_LT(count_of("\n", log), 300) << log.substr(0, 20'000);
  EXPECT_EQ(first.tally().epochs, 1);
  const std::uint64_t lost = first.tally().lost;
  ASSERT_EQ(daemon->terminate(), 0);
  EXPECT_LE(lost, dropped_in(daemon->err(), "s2"));
  EXPECT_GT(total_in(daemon->err(), "s2", Count::stranger), 0);
}

TEST_F(Floods, ASensorThatRebootsIsTakenAgainAmongForgeriesOfItsSerial) {
  const sim::UnitPlan unit = signing_unit(sandbox, 2, "Mid-70");
  const auto daemon = sandbox.start_daemon(entry_for(unit));
  const Witness witness(sandbox, "s2");
  LiveUnits before({unit});
  ASSERT_TRUE(witness.sees_frames());
  const std::jthread flooding = flood({unit.serial}, {});
  before.stop();
  ASSERT_TRUE(daemon->says("connecting again"));  // To a forged address, by now.
  const LiveUnits after({unit});
  EXPECT_TRUE(eventually([&] { return witness.tally().epochs > 1; }, 30s)) << daemon->err();
}

TEST_F(Floods, WithNoListARealUnitIsFoundAmongForgedOnesWhichGetNoRings) {
  const auto daemon = sandbox.start_daemon();
  const std::jthread flooding = flood({}, {});
  outlast(500);
  const sim::UnitPlan unit = signing_unit(sandbox, 2, "Mid-70");
  const LiveUnits units({unit});
  ASSERT_TRUE(Witness(sandbox, unit.serial).sees_frames()) << daemon->err();
  EXPECT_EQ(sandbox.segments().size(), 3);  // With the lock and the health.
}

}  // namespace
}  // namespace lidard::test
