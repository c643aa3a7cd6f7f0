// Namespaces of a test's own, with no route out. These need root.
#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "tests/support/sandbox.hpp"

namespace lidard::test {

class InNamespaces : public testing::Test {
 protected:
  void SetUp() override {
    if (::geteuid() != 0 || run(shell("unshare --net --mount --pid --fork true")).status != 0) {
      GTEST_SKIP() << "needs root, and the right to make namespaces";
    }
  }

  static std::string line(Words command) {
    command[0] = program(command[0]);
    return fmt::format("'{}'", fmt::join(command, "' '"));
  }

  /// A process that only holds a network, which has loopback alone so far.
  static std::unique_ptr<Process> new_network() {
    auto holder = std::make_unique<Process>(
        shell("exec unshare --net sh -c 'ip link set lo up; echo alone >&2; exec sleep 300'"));
    EXPECT_TRUE(holder->says("alone"));
    return holder;
  }

  static Words within(const Process& network, const Words& command) {
    return shell(fmt::format("exec nsenter --target {} --net {}", network.pid(), line(command)));
  }

  /// `lidard` on all of a network's addresses. The first words may name a command.
  static Words daemon_within(const Process& network, const Sandbox& box, const std::string& config,
                             const Words& first = {}) {
    Words command = box.daemon_command("grace_ms = 400\n" + config);
    *(std::ranges::find(command, "--address") + 1) = "0.0.0.0";
    command.insert(command.begin() + 1, first.begin(), first.end());
    return within(network, command);
  }

  static void in_network_of(const Process& process, const std::string& script) {
    const Outcome outcome =
        run(shell(fmt::format("nsenter --target {} --net sh -ec '{}'", process.pid(), script)));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }

  /// Joins two networks with a cable, whose ends get that name and those addresses.
  static void connect(const std::string& name, const Process& one, const std::string& ones,
                      const Process& other, const std::string& others) {
    in_network_of(one, fmt::format("ip link add name {0} type veth peer name {0} netns {1}", name,
                                   other.pid()));
    for (const auto& [end, addresses] : {std::pair(&one, ones), std::pair(&other, others)}) {
      in_network_of(
          *end,
          fmt::format("for a in {1}; do ip addr add $a/24 dev {0}; done; ip link set dev {0} up",
                      name, addresses));
    }
  }

  Sandbox sandbox;
};

}  // namespace lidard::test
