#include <gmock/gmock.h>

#include "daemon/net/udp_socket.hpp"
#include "shm_protocol/names.hpp"
#include "tests/support/cloud.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

using testing::HasSubstr;

const std::string front_entry = "[[sensor]]\nname = 'front'\nserial = 'SIMULATED000011'\n";
const std::string rear_entry = "[[sensor]]\nname = 'rear'\nserial = 'SIMULATED000021'\n";

/// Two Mid-70s, of which the first is streaming as "front".
class Reload : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(comes(reader, [](const Frame&) { return true; }));
    generation = frame.header().generation;
  }

  bool comes(Reader& from, const std::function<bool(const Frame&)>& wanted) {
    return eventually([&] { return from.read(frame, 100ms) == Status::ok && wanted(frame); });
  }

  /// The front stream has had no restart, no new epoch and no loss.
  void expect_undisturbed() {
    ASSERT_EQ(Reader("front", sandbox.instance()).read(frame, 30s), Status::ok);
    EXPECT_EQ(frame.header().generation, generation);
    EXPECT_EQ(frame.header().epoch, 0);
    EXPECT_EQ(daemon->terminate(), 0);
    EXPECT_THAT(daemon->err(), testing::Not(testing::ContainsRegex("front: [^\n]*lost")));
  }

  Sandbox sandbox;
  std::unique_ptr<Process> daemon = sandbox.start_daemon(front_entry);
  std::unique_ptr<Process> sim = sandbox.start_sim(2, {"--model", "mid-70", "--count", "2"});
  Reader reader{"front", sandbox.instance()};
  Frame frame;
  std::uint64_t generation = 0;
};

TEST_F(Reload, AnotherSensorComesMovesAndGoesWithoutDisturbingTheFirst) {
  Reader other("rear", sandbox.instance());
  sandbox.reload(*daemon, front_entry + rear_entry);
  EXPECT_TRUE(comes(other, [](const Frame& f) { return f.points()[0].x > 0; }));
  sandbox.reload(*daemon, front_entry + rear_entry + "pose = { yaw = 180 }");
  EXPECT_TRUE(comes(other, [](const Frame& f) { return f.restarted() && f.points()[0].x < 0; }));
  sandbox.reload(*daemon, front_entry);
  EXPECT_TRUE(eventually([&] { return other.read(frame, 0s) == Status::no_daemon; }));
  EXPECT_TRUE(sandbox.status_shows("1 of 1 sensors.*ignoring SIMULATED000021"));
  expect_undisturbed();
}

TEST_F(Reload, ASettingChangesWithinTheSameStream) {
  sandbox.reload(*daemon, front_entry + "return_mode = 'dual'");
  EXPECT_TRUE(comes(reader, [](const Frame& f) { return f.header().datagrams > 200; }));
  expect_undisturbed();
}

TEST_F(Reload, StandbyCanBeEnteredAndLeft) {
  sandbox.reload(*daemon, front_entry + "standby = true");
  EXPECT_TRUE(sandbox.status_shows("^healthy.*front +standby"));
  sandbox.reload(*daemon, front_entry);
  EXPECT_TRUE(sandbox.status_shows("front +streaming"));
  EXPECT_TRUE(comes(reader, [](const Frame& f) { return f.header().epoch == 1; }));
  EXPECT_EQ(daemon->terminate(), 0);
  EXPECT_THAT(daemon->err(), testing::Not(testing::ContainsRegex("front: [^\n]*(lost|stepped)")));
}

TEST_F(Reload, ABadConfigIsRefusedWhileTheOldOneRunsOn) {
  sandbox.reload(*daemon, rear_entry + "fann = true");
  EXPECT_TRUE(daemon->says("lidard.toml:5: unknown key"));
  EXPECT_TRUE(sandbox.status_shows("^healthy.*refused"));
  expect_undisturbed();
}

TEST_F(Reload, ARenamedSensorGetsANewStream) {
  sandbox.reload(*daemon, "");
  Reader renamed("SIMULATED000011", sandbox.instance());
  EXPECT_TRUE(comes(renamed, [](const Frame&) { return true; }));
  EXPECT_TRUE(eventually([&] { return reader.read(frame, 0s) == Status::no_daemon; }));
}

TEST_F(Reload, ANewSourceThatCannotStartLeavesTheOldOneRunning) {
  const std::string listen =
      "listen = '" + to_string(sandbox.data_port()) + "'\n[[sensor]]\nname = 'front'";
  {
    const UdpSocket squatter(sandbox.data_port());
    sandbox.reload(*daemon, listen);
    EXPECT_TRUE(daemon->says("Address already in use"));
    EXPECT_TRUE(comes(reader, [](const Frame& f) { return f.restarted(); }));
  }
  sandbox.reload(*daemon, listen);
  ASSERT_TRUE(daemon->says("listening on"));
  send_traffic(exact_traffic(2, 250), sandbox.address(9), sandbox.data_port());
  EXPECT_TRUE(comes(reader, [](const Frame& f) { return f.header().datagrams == 250; }));
}

TEST_F(Reload, R5_DeletedSegmentsAreNoticedAndRestored) {
  const Words before = sandbox.segments();
  for (const std::string& name : before) {
    std::filesystem::remove(segment_path(name));
  }
  EXPECT_TRUE(daemon->says("front: its segment was deleted"));
  EXPECT_TRUE(comes(reader, [](const Frame& f) { return f.restarted(); }));
  Reader newcomer("front", sandbox.instance());
  EXPECT_TRUE(comes(newcomer, [](const Frame&) { return true; }));
  EXPECT_TRUE(sandbox.status_shows("front +streaming"));
  EXPECT_THAT(sandbox.segments(), testing::UnorderedElementsAreArray(before));
  EXPECT_THAT(run(sandbox.daemon_command(rear_entry)).err, HasSubstr("another lidard is running"));
}

}  // namespace
}  // namespace lidard::test
