// What lidarctl status and systemd are told.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <csignal>

#include "daemon/net/udp_socket.hpp"
#include "daemon/sim/simulation.hpp"
#include "tests/support/cloud.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class Health : public testing::Test {
 protected:
  int exit_status() const { return run(sandbox.ctl({"status"})).status; }

  Sandbox sandbox;
};

TEST_F(Health, TheExitStatusFollowsTheSensorAndEachFormatHasItsFigures) {
  const auto daemon = sandbox.start_daemon("[[sensor]]\nname = 'front'");
  EXPECT_TRUE(sandbox.status_shows("NOT HEALTHY.*front +waiting"));
  EXPECT_EQ(exit_status(), 1);

  const auto sim =
      sandbox.start_sim(2, {"--model", "mid-70", "--status", "0x40000041", "--loss", "0.01"});
  EXPECT_TRUE(
      sandbox.status_shows("^healthy.*front +streaming +Mid-70 +SIMULATED000011 .* 11.08.0006 +"
                           "temperature, dirty window"));
  EXPECT_EQ(exit_status(), 0);
  EXPECT_TRUE(sandbox.status_shows(R"("healthy":true.*"network":[1-9].*"p50":[1-9])", {"--json"}));
  EXPECT_TRUE(sandbox.status_shows(
      fmt::format(R"(lidard_sensor_streaming\{{daemon="{}",sensor="front"\}} 1)",
                  sandbox.instance()),
      {"--prometheus"}));

  EXPECT_EQ(sim->terminate(), 0);
  EXPECT_TRUE(sandbox.status_shows("front +(silent|waiting)"));
  EXPECT_EQ(exit_status(), 1);
  EXPECT_EQ(daemon->terminate(), 0);
  EXPECT_TRUE(sandbox.status_shows("lidard_up[^\n]* 0\n", {"--prometheus"}));
}

TEST_F(Health, AnsweredCommandsWithoutPointsNameThePort) {
  const auto daemon = sandbox.start_daemon();
  const auto sim = sandbox.start_sim(2, {"--model", "mid-40", "--loss", "1"});
  ASSERT_TRUE(daemon->says("sampling to UDP port "));
  const std::string port = daemon->err().substr(daemon->err().find("UDP port "), 14);
  EXPECT_TRUE(
      sandbox.status_shows("no points arrive on " + port + ".*firewall.*SIMULATED000011 +silent"));
  EXPECT_EQ(exit_status(), 1);
  EXPECT_THAT(daemon->err(), testing::Not(HasSubstr("streaming")));
}

TEST_F(Health, AnUnknownModelIsLoggedOnceAndStillStreams) {
  const auto daemon = sandbox.start_daemon();
  const sim::UnitPlan plan{.model = &model_named("Mid-70"),
                           .device_type = 42,
                           .address = sandbox.address(2),
                           .announce_to = sandbox.address(1)};
  Reader reader("", sandbox.instance());
  Frame frame;
  for (std::uint32_t boot = 0; boot < 2; ++boot) {
    sim::run_live({plan}, patience, [&] {
      return reader.read(frame, 0s) != Status::ok || frame.header().epoch < boot ||
             frame.header().flags != 0;
    });
    ASSERT_TRUE(frame);
    EXPECT_NEAR(frame.header().datagrams, 104, 1);
  }
  const std::string log = daemon->err();
  EXPECT_THAT(log, HasSubstr("SIMULATED000011 has the unknown model code 42"));
  EXPECT_EQ(log.find("unknown model"), log.rfind("unknown model"));
}

TEST_F(Health, StatusShowsAClocksOffsetOrItsDisagreement) {
  const auto daemon = sandbox.start_daemon();
  const auto tai =
      sandbox.start_sim(2, {"--model", "mid-40", "--time", "ptp", "--time-offset", "37"});
  const auto adrift = sandbox.start_sim(3, {"--model", "mid-40", "--time", "ptp", "--time-offset",
                                            "0.25", "--serial", "SIMULATED000021"});
  EXPECT_TRUE(sandbox.status_shows(R"(11 +\+3[67]\.[^
]*synced by PTP, in step with this host at UTC\+37 s)"));
  EXPECT_TRUE(sandbox.status_shows("21 +\\+0.2[45][^\n]*claims PTP sync, but disagrees"));
}

TEST_F(Health, AUnitWithAPpsWireIsGivenTheHostsUtc) {
  const auto daemon = sandbox.start_daemon("[[sensor]]\nsend_utc = true");
  const auto sim =
      sandbox.start_sim(2, {"--model", "mid-40", "--time", "pps", "--time-offset", "-5000"});
  EXPECT_TRUE(sandbox.status_shows("synced by GPS, in step with this host\n"));
}

TEST_F(Health, SystemdHearsOfReadinessStatusAndLifeWithoutAnySensor) {
  const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  sandbox.path("notify").copy(address.sun_path, sizeof(address.sun_path) - 1);
  ASSERT_EQ(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
  const auto hears = [&](const std::string& text) {
    return eventually([&] {
      std::array<char, 512> message{};
      return ::recv(socket.get(), message.data(), message.size() - 1, 0) > 0 &&
             message.data() == text;
    });
  };
  Process daemon(sandbox.daemon_command(),
                 {"NOTIFY_SOCKET=" + sandbox.path("notify"), "WATCHDOG_USEC=1000000"});
  for (const char* text : {"STATUS=no sensor found yet", "READY=1", "WATCHDOG=1", "WATCHDOG=1"}) {
    EXPECT_TRUE(hears(text)) << text;
  }
  EXPECT_EQ(daemon.terminate(), 0);
  EXPECT_TRUE(hears("STOPPING=1"));
}

TEST_F(Health, ADriverThatHangsAtTheStartIsNotTriedByTheRestart) {
  // The OpenCL loader waits for ever on a pipe in place of a driver.
  std::filesystem::create_directory(sandbox.path("vendors"));
  ASSERT_EQ(::mkfifo(sandbox.path("driver.so").c_str(), 0600), 0);
  write_file(sandbox.path("vendors/stuck.icd"), sandbox.path("driver.so"));
  const Words command = sandbox.daemon_command("", {"--device", "auto"});
  const Words environment{"OCL_ICD_VENDORS=" + sandbox.path("vendors"),
                          "RUNTIME_DIRECTORY=" + sandbox.path("")};
  Process first(command, environment);
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(sandbox.path("device-hung")); }));
  EXPECT_EQ(first.wait(300ms), -1);
  first.signal(SIGKILL);
  first.wait();

  Process second(command, environment);
  EXPECT_TRUE(sandbox.status_shows("device host.*hung in the last run"));
  EXPECT_EQ(second.terminate(), 0);
  EXPECT_FALSE(std::filesystem::exists(sandbox.path("device-hung")));
}

TEST_F(Health, DoctorPassesASoundSetUpAndNamesFaults) {
  const auto doctor = [&](const std::string& config) {
    Words command = sandbox.daemon_command(config);
    command.insert(command.begin() + 1, "doctor");
    return run(command);
  };
  const auto sim = sandbox.start_sim(2);
  const Outcome sound = doctor("");
  EXPECT_THAT(sound.out, ContainsRegex("ok +network: SIMULATED000011 at"));
  // Whether the buffer is large enough is up to the machine.
  const bool small_buffer = std::stoi(read_file("/proc/sys/net/core/rmem_max")) < 3'276'800;
  EXPECT_EQ(sound.out.contains("FAULT receive buffer"), small_buffer);
  EXPECT_EQ(sound.status, small_buffer ? 1 : 0) << sound.out;

  const UdpSocket squatter({sandbox.address(1), gen1::announcement_port});
  const Outcome faulty = doctor("[[sensor]]\naddress = '203.0.113.9'");
  EXPECT_EQ(faulty.status, 1);
  EXPECT_THAT(faulty.out, AllOf(ContainsRegex("FAULT port: [^\n]*55000: Address already in use"),
                                ContainsRegex("FAULT network: [^\n]*203.0.113.9[^\n]*subnet")));
}

}  // namespace
}  // namespace lidard::test
