#include <gmock/gmock.h>

#include <csignal>

#include "daemon/net/data_socket.hpp"
#include "daemon/net/sensor_claims.hpp"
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
    EXPECT_TRUE(comes(reader, [](const Frame& f) { return f.header().sequence > 10; }));
    EXPECT_EQ(frame.header().generation, generation);
  }
  sandbox.reload(*daemon, listen);
  ASSERT_TRUE(daemon->says("listening on"));
  send_traffic(exact_traffic(2, 250), sandbox.address(9), sandbox.data_port());
  EXPECT_TRUE(comes(reader, [](const Frame& f) { return f.header().datagrams == 250; }));
}

TEST_F(Reload, EachThingThatCannotBeAcquiredLeavesTheOldStreamsUnbroken) {
  // Each config would also move the sensor, and add a stream.
  const std::string moved = "[[sensor]]\nname = 'front'\npose = { x = 1 }\n";
  const std::string more = "[[stream]]\nname = 'more'\n";
  const std::string listen = "listen = '" + to_string(sandbox.data_port()) + "'\n";
  const Endpoint taken{sandbox.address(1), 56002};
  const UdpSocket squatter(taken);
  SensorClaims other_daemon;
  const SensorClaims::Claim claim = other_daemon.on_serial("SIMULATED000021", sandbox.address(1));
  std::filesystem::create_directory(segment_path(segment_name(sandbox.instance(), "blocked")));
  const Words segments = sandbox.segments();

  const std::vector<std::pair<std::string, std::string>> cases{
      {moved + more + "slots = 1000\nwindow_ms = 4000", "the limit is 2048 MiB"},
      {"record = '/no/such/folder.pcap'\n" + moved + more, "cannot record in"},
      {moved + more + "[[stream]]\nname = 'blocked'", "cannot publish"},
      {front_entry + "pose = { x = 1 }\n" + rear_entry + more, "another lidard already takes"},
      {"listen = '" + to_string(taken) + "'\n" + moved + more, "cannot bind UDP"},
      {listen + "listen_imu = '" + to_string(taken) + "'\n" + moved + more, "cannot bind UDP"}};
  for (const auto& [config, reason] : cases) {
    const std::size_t logged = daemon->err().size();
    sandbox.reload(*daemon, config);
    ASSERT_TRUE(eventually([&] { return daemon->err().find(reason, logged) != std::string::npos; }))
        << reason;
    EXPECT_TRUE(eventually([&] { return sandbox.segments().size() == segments.size(); })) << reason;
    const Nanos refused_at = utc_now();
    EXPECT_TRUE(comes(
        reader, [&](const Frame& f) { return Nanos(f.header().start_host_ns) > refused_at; }));
    EXPECT_EQ(frame.header().generation, generation) << reason;
    // It still has the claim of the old config.
    EXPECT_THROW(other_daemon.on_serial("SIMULATED000011", sandbox.address(1)), std::runtime_error);
  }
  EXPECT_THAT(daemon->err(), testing::Not(HasSubstr("reloaded")));
  expect_undisturbed();
}

/// The command line names no device and no address here, so that the config can.
TEST(TopLevelReload, RestartsNoStreamWhetherItIsRefusedOrNot) {
  const Sandbox sandbox;
  const std::string path = sandbox.path("own.toml");
  const auto configure = [&](const std::string& top, const std::string& device = "host") {
    write_file(
        path,
        fmt::format("device = '{}'\n{}\nrecord = '{}'\n[[sensor]]\nname = 'front'\naddress = '{}'\n"
                    "[[stream]]\nname = 'grid'\nvoxel_m = 0.5",
                    device, top, sandbox.path("r.pcap"), to_string(sandbox.address(2))));
  };
  const std::string listen = "listen = '" + to_string(sandbox.data_port()) + "'";
  configure(listen);
  Process daemon({"lidard", "--instance", sandbox.instance(), "--config", path},
                 {"RUNTIME_DIRECTORY=" + sandbox.path("")});
  const auto sim =
      sandbox.start_sim(2, {"--model", "mid-40", "--send-to", to_string(sandbox.data_port())});
  std::array readers{Reader("front", sandbox.instance()), Reader("grid", sandbox.instance())};
  Frame frame;
  const auto expect_frames = [&](std::uint32_t opencl) {
    const Nanos now = utc_now();
    for (Reader& reader : readers) {
      EXPECT_TRUE(eventually([&] {
        const bool has_come = reader.read(frame, 100ms) == Status::ok;
        EXPECT_FALSE(has_come && frame.restarted());
        return has_come && Nanos(frame.header().start_host_ns) > now &&
               (frame.header().flags & LIDARD_FRAME_OPENCL) == opencl;
      }));
    }
  };
  const auto reload = [&](const std::string& outcome) {
    const std::size_t logged = daemon.err().size();
    daemon.signal(SIGHUP);
    EXPECT_TRUE(eventually([&] { return daemon.err().find(outcome, logged) != std::string::npos; }))
        << daemon.err();
  };
  expect_frames(0);

  configure(listen, "typo");
  reload("no device fits");
  EXPECT_TRUE(eventually([&] { return !std::filesystem::exists(sandbox.path("device-hung")); }));
  {
    const UdpSocket squatter({sandbox.address(7), 55000});
    configure("address = '" + to_string(sandbox.address(7)) + "'");
    reload("cannot bind UDP");
  }
  configure(listen + "\ngrace_ms = 30", device_names().back());
  reload("reloaded");
  expect_frames(LIDARD_FRAME_OPENCL);
  configure(listen + "\nlisten_imu = '" + to_string(sandbox.address(1)) + ":56009'");
  reload("reloaded");
  expect_frames(0);
  EXPECT_EQ(daemon.terminate(), 0);
  EXPECT_FALSE(std::filesystem::exists(sandbox.path("r_part000001.pcap")))
      << "the recording went on";
}

TEST(TopLevelReload, ASocketMayTakeThePortOfTheOneThatItReplaces) {
  const Sandbox sandbox;
  const DataSocket old(sandbox.data_port());
  const DataSocket replacement(sandbox.data_port(), &old);
  const UdpSocket third;
  third.set_option(SOL_SOCKET, SO_REUSEADDR, 1);
  EXPECT_THROW(third.bind(sandbox.data_port()), std::system_error);
}

TEST_F(Reload, DeletedSegmentsAreNoticedAndRestored) {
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
