// Other users, and namespaces of the test's own with no route out. These need root.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "shm_protocol/names.hpp"
#include "tests/support/cloud.hpp"
#include "tests/support/namespaces.hpp"

namespace lidard::test {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using testing::HasSubstr;

constexpr uid_t stranger = 54321;

class Isolation : public InNamespaces {
 protected:
  void SetUp() override {
    InNamespaces::SetUp();
    write_traffic(sandbox.path("loop.pcap"), exact_traffic(2, 50));
  }

  /// From a copy, since the build folder may be closed to other users.
  Words as_user(uid_t uid, Words command) const {
    fs::create_directory(sandbox.path("bin"));
    fs::copy(program(command[0]), sandbox.path("bin"), fs::copy_options::skip_existing);
    fs::create_directory(sandbox.path("lib"));
    fs::copy(program("../lib/liblidard.so.0"), sandbox.path("lib"),
             fs::copy_options::skip_existing);
    command[0] = sandbox.path("bin/" + command[0]);
    return shell(
        fmt::format("chmod -R a+rX {0}; cd /; exec setpriv --reuid {1} --regid {1} --clear-groups "
                    "--pdeathsig KILL {2}",
                    sandbox.path(""), uid, line(command)));
  }

  Words replay() const {
    return sandbox.daemon_command("[[sensor]]\nname = 'front'",
                                  {"--replay", sandbox.path("loop.pcap"), "--loop"});
  }

  /// A daemon for 192.168.1.50, in a network that has only loopback so far.
  std::unique_ptr<Process> start_daemon_alone() const {
    Words command = sandbox.daemon_command("grace_ms = 400");
    *(std::ranges::find(command, "--address") + 1) = "192.168.1.50";
    return std::make_unique<Process>(
        shell("exec unshare --net sh -c \"ip link set lo up; exec " + line(command) + '"'));
  }

  Frame frame;
};

TEST_F(Isolation, AnAddressThatComesLateOrFlapsIsNamedAndWaitedFor) {
  const auto daemon = start_daemon_alone();
  ASSERT_TRUE(
      daemon->says("192.168.1.50 is not an address of this machine, which has 127.0.0.1/8 on lo"));
  EXPECT_TRUE(sandbox.status_shows("NOT HEALTHY.*host address missing"));

  const Process sim(shell(
      "exec unshare --net sh -c \"echo alone >&2; until ip addr add 192.168.1.12/24 dev unit; "
      "do sleep 0.05; done; ip link set dev unit up; exec " +
      line({"lidar-sim", "--model", "mid-40", "--address", "192.168.1.12"}) + '"'));
  ASSERT_TRUE(sim.says("alone"));
  in_network_of(*daemon,
                fmt::format("ip link add name port type veth peer name unit netns {}", sim.pid()));
  for (int flap = 0; flap < 2; ++flap) {
    in_network_of(*daemon, "ip addr add 192.168.1.50/24 dev port; ip link set dev port up");
    EXPECT_TRUE(sandbox.status_shows("^healthy.*streaming +Mid-40 +SIMULATED000011 +192.168.1.12"));
    in_network_of(*daemon, "ip link set dev port down; ip addr flush dev port");
    EXPECT_TRUE(sandbox.status_shows("SIMULATED000011 +waiting"));
  }
  EXPECT_EQ(daemon->terminate(), 0);
}

TEST_F(Isolation, ANameThatAnotherUserTookFirstIsNotTrusted) {
  const std::string path = segment_path(segment_name(sandbox.instance(), "front"));
  write_file(path, "forged");
  ASSERT_EQ(::chown(path.c_str(), stranger, stranger), 0);
  EXPECT_THAT([&] { Reader("front", sandbox.instance()); },
              testing::ThrowsMessage<Error>(HasSubstr("uid 54321")));

  const Outcome unprivileged = run(as_user(stranger + 1, replay()));
  EXPECT_EQ(unprivileged.status, 1);
  EXPECT_THAT(unprivileged.err, HasSubstr("uid 54321"));

  const Process privileged(replay());
  ASSERT_TRUE(privileged.says("replaying"));
  EXPECT_THAT(privileged.err(), ContainsRegex("removed [^\n]*uid 54321"));
  EXPECT_EQ(Reader("front", sandbox.instance()).read(frame, 30s), Status::ok);
}

TEST_F(Isolation, AnotherUsersDaemonIsTrustedOnlyByName) {
  const Process daemon(as_user(stranger, replay()));
  ASSERT_TRUE(daemon.says("replaying")) << daemon.err();
  EXPECT_THROW(Reader("front", sandbox.instance()), Error);
  EXPECT_EQ(Reader("front", sandbox.instance(), stranger).read(frame, 30s), Status::ok);
}

TEST_F(Isolation, TooLittleSharedMemoryIsAnErrorAtTheStartWithBothSizes) {
  std::string five;
  for (int i = 2; i < 7; ++i) {
    five += fmt::format("[[sensor]]\naddress = '{}'\n", to_string(sandbox.address(i)));
  }
  const auto with_64_mb = [](const Words& command) {
    return run(shell("exec unshare --mount sh -c \"mount -t tmpfs -o size=64m shm /dev/shm; exec " +
                     line(command) + '"'));
  };
  Words command = sandbox.daemon_command(five);
  const Outcome outcome = with_64_mb(command);
  EXPECT_EQ(outcome.status, 1);
  const char* both_sizes = "need 7[0-9]{4} KiB of shared memory and /dev/shm has 6[0-9]{4} KiB";
  EXPECT_THAT(outcome.err, ContainsRegex(both_sizes));
  command.insert(command.begin() + 1, "doctor");
  EXPECT_THAT(with_64_mb(command).out,
              ContainsRegex(std::string("FAULT shared memory: the rings ") + both_sizes));
}

TEST_F(Isolation, AUserOutsideTheGroupIsToldWhichOne) {
  const Process daemon(replay());
  ASSERT_TRUE(daemon.says("replaying"));
  const Outcome outcome = run(as_user(stranger, sandbox.ctl({"watch", "front"})));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, ContainsRegex("needs the group [a-z]+ \\(gid"));
  EXPECT_THAT(
      run(as_user(stranger, {"lidard", "doctor", "--instance", sandbox.instance(), "--device",
                             "host", "--address", to_string(sandbox.address(1))}))
          .out,
      ContainsRegex("FAULT permissions: [^\n]*needs the group"));
}

TEST_F(Isolation, AReaderWorksFromOtherNamespacesOnAReadOnlyMount) {
  const Process daemon(replay());
  ASSERT_TRUE(daemon.says("replaying"));
  const Outcome outcome =
      run(shell("exec unshare --net --ipc --mount --pid --kill-child --mount-proc sh -ec \"mount "
                "-o remount,bind,ro /dev/shm; "
                "! test -w /dev/shm || exit 9; " +
                line(sandbox.ctl({"--timeout", "30", "watch", "--json", "--count", "3"})) + '"'));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(std::ranges::count(outcome.out, '\n'), 3);
}

}  // namespace
}  // namespace lidard::test
