// The first hour with a unit: networks as people have them, and the mistakes that they make.
#include <gmock/gmock.h>

#include "daemon/config/config.hpp"
#include "tests/support/cloud.hpp"
#include "tests/support/namespaces.hpp"

namespace lidard::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class BringUp : public InNamespaces {
 protected:
  void SetUp() override {
    InNamespaces::SetUp();
    if (!IsSkipped()) {
      host = new_network();
      wire = new_network();
    }
  }

  void add_unit(const Process& network, const std::string& model, const std::string& address,
                const std::string& serial = "MID000000000011", const Words& more = {}) {
    Words command{"lidar-sim", "--model", model, "--address", address, "--serial", serial};
    command.insert(command.end(), more.begin(), more.end());
    others.push_back(std::make_unique<Process>(within(network, command)));
  }

  /// Another program has that port of the host's to itself.
  void occupy(int port) {
    others.push_back(std::make_unique<Process>(
        within(*host, {"lidard", "--instance", elsewhere.instance(), "--device", "host", "--listen",
                       "0.0.0.0:" + std::to_string(port)})));
    ASSERT_TRUE(others.back()->says("listening on"));
  }

  Outcome doctor(const std::string& config) const {
    return run(daemon_within(*host, sandbox, config, {"doctor"}));
  }

  bool streams(const std::string& name, const Sandbox& box) {
    return frame_comes(Reader(name, box.instance()), frame);
  }

  Sandbox elsewhere;
  std::unique_ptr<Process> host, wire;
  std::vector<std::unique_ptr<Process>> others;
  Frame frame;
};

TEST_F(BringUp, UnitsAreReachedThroughTheirOwnPortsThoughWifiHasTheirSubnet) {
  const auto wifi = new_network();
  const auto second = new_network();
  connect("wlan0", *host, "192.168.1.23", *wifi, "192.168.1.1");
  connect("eth1", *host, "192.168.1.50", *wire, "192.168.1.112");
  connect("eth2", *host, "192.168.1.51", *second, "192.168.1.12");
  add_unit(*wire, "mid-360l", "192.168.1.112", "MID000000000011", {"--no-discovery"});
  add_unit(*second, "mid-40", "192.168.1.12", "OLD000000000011");
  const std::string config = R"(sensor = [{ name = 'mid', address = '192.168.1.112' },
                                          { name = 'old', serial = 'OLD000000000011' }])";
  EXPECT_THAT(doctor(config).out, AllOf(HasSubstr("from 192.168.1.50 on eth1"),
                                        HasSubstr("from 192.168.1.51 on eth2")));
  const Process daemon(daemon_within(*host, sandbox, config));
  EXPECT_TRUE(streams("mid", sandbox));
  EXPECT_TRUE(streams("old", sandbox));
}

TEST_F(BringUp, AnAddressWithoutASubnetAndAHostRouteAreEnough) {
  connect("eth1", *host, "", *wire, "192.168.1.112");
  in_network_of(*host, "ip addr add 192.168.1.50/32 dev eth1; ip route add 192.168.1.112 dev eth1");
  add_unit(*wire, "mid-360l", "192.168.1.112");
  const Process daemon(daemon_within(*host, sandbox, "sensor = [{ address = '192.168.1.112' }]"));
  EXPECT_TRUE(streams("192.168.1.112", sandbox));
}

TEST_F(BringUp, Gen2UnitsNeedNeitherTheGen1PortNorTheirUsualOne) {
  connect("eth1", *host, "192.168.1.50", *wire, "192.168.1.112");
  add_unit(*wire, "mid-360l", "192.168.1.112");
  const std::string config = "sensor = [{ name = 'mid', address = '192.168.1.112' }]";
  for (const int port : {55000, 56301}) {
    occupy(port);
    EXPECT_THAT(doctor(config).out, Not(ContainsRegex("FAULT (port|network|sensor)")));
    Process daemon(daemon_within(*host, sandbox, config));
    EXPECT_TRUE(streams("mid", sandbox));
    EXPECT_EQ(daemon.terminate(), 0);
    EXPECT_THAT(daemon.err(), Not(HasSubstr("warning")));
    EXPECT_EQ(others.back()->terminate(), 0);
  }
}

TEST_F(BringUp, AfterATrialOtherSoftwareFindsEachUnitsDataAtTheUsualPorts) {
  connect("eth1", *host, "192.168.1.50", *wire, "192.168.1.112 192.168.1.113");
  add_unit(*wire, "mid-360l", "192.168.1.112");
  add_unit(*wire, "mid-360l", "192.168.1.113", "TWO000000000011");
  const Words names{"192.168.1.112", "192.168.1.113", "192.168.1.112.imu", "192.168.1.113.imu"};
  for (const char* config :
       {"sensor = [{ address = '192.168.1.112' }, { address = '192.168.1.113' }]",
        "listen = '192.168.1.50:56301'\nlisten_imu = '192.168.1.50:56401'"}) {
    Process daemon(daemon_within(*host, sandbox, config));
    for (const std::string& name : names) {
      EXPECT_TRUE(streams(name, sandbox)) << name << " with " << config;
    }
    EXPECT_EQ(daemon.terminate(), 0);
    EXPECT_THAT(daemon.err(), Not(HasSubstr("stranger")));
  }
}

TEST_F(BringUp, AWrongAddressOrOurOwnIsAnErrorThatNamesWhatIsThere) {
  connect("eth1", *host, "192.168.1.50", *wire, "192.168.1.112");
  add_unit(*wire, "mid-360l", "192.168.1.112");
  const std::string config = R"(sensor = [{ name = 'near', address = '192.168.1.12' },
                                          { name = 'own', address = '192.168.1.50' }])";
  const std::string near =
      "near: no unit answers at 192.168.1.12, but MID00000000001 does at 192.168.1.112";
  const std::string own = "own: this machine itself has the unit's address, 192.168.1.50 on eth1";
  const auto expect_faults = [&] {
    const Outcome outcome = doctor(config);
    EXPECT_THAT(outcome.out, AllOf(ContainsRegex("FAULT [a-z]+: " + near),
                                   ContainsRegex("FAULT [a-z]+: " + own)));
    EXPECT_EQ(outcome.status, 1);
  };
  expect_faults();
  const Process daemon(daemon_within(*host, sandbox, config));
  EXPECT_TRUE(sandbox.status_shows("error: " + near + ".*error: " + own));
  expect_faults();
}

TEST_F(BringUp, AGen2UnitThatIsNotListedIsNamedWithTheLinesToPaste) {
  connect("eth1", *host, "192.168.1.50", *wire, "192.168.1.112");
  add_unit(*wire, "mid-360l", "192.168.1.112");
  const std::string advice = doctor("").out;
  ASSERT_THAT(advice, HasSubstr("FAULT sensor: the Mid-360L MID00000000001 at 192.168.1.112"));
  const std::string lines = advice.substr(advice.find("[[sensor]]"));
  const Process daemon(daemon_within(*host, sandbox, ""));
  EXPECT_TRUE(eventually([&] { return run(sandbox.ctl({"status"})).out.contains(lines); }));
  sandbox.reload(daemon, lines);
  EXPECT_TRUE(streams("MID00000000001", sandbox));
}

TEST_F(BringUp, TwoUnitsWithOneSerialAreNamed) {
  connect("eth1", *host, "192.168.1.50", *wire,
          "192.168.1.11 192.168.1.12 192.168.1.13 192.168.1.14");
  add_unit(*wire, "mid-360l", "192.168.1.11");
  add_unit(*wire, "mid-360l", "192.168.1.12");
  add_unit(*wire, "mid-40", "192.168.1.13", "OLD000000000011");
  add_unit(*wire, "mid-40", "192.168.1.14", "OLD000000000011");
  const std::string config =
      "sensor = [{ serial = 'MID00000000001' }, { serial = 'OLD000000000011' }]";
  const Words pairs{"192.168.1.11 and 192.168.1.12 both have the serial MID",
                    "192.168.1.13 and 192.168.1.14 both have the serial OLD"};
  const std::string advice = doctor(config).out;
  const Process daemon(daemon_within(*host, sandbox, config));
  for (const std::string& pair : pairs) {
    EXPECT_THAT(advice, HasSubstr("FAULT network: the units at " + pair));
    EXPECT_TRUE(sandbox.status_shows(pair));
  }
}

}  // namespace
}  // namespace lidard::test
