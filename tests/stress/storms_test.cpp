// Kills, reboots and reloads at random instants, with readers that check every point.
#include <fmt/format.h>

#include <csignal>
#include <list>
#include <random>

#include "tests/stress/length.hpp"
#include "tests/stress/live.hpp"

namespace lidard::test {
namespace {

class Storms : public testing::Test {
 protected:
  Nanos up_to(Nanos limit) { return Nanos(random() % limit.count()); }

  Sandbox sandbox;
  std::mt19937_64 random{1};
  sim::UnitPlan unit = signing_unit(sandbox, 2, "Avia");
  // One is written on the receive thread all through its period, and one on the compute thread.
  const std::string streams =
      "[[stream]]\nname = 'fast'\nsensors = ['s2']\nrate_hz = 100\n"
      "[[stream]]\nname = 'window'\nsensors = ['s2']\nrate_hz = 50\nwindow_ms = 50\n";
};

TEST_F(Storms, ReadersOutliveAnyNumberOfKilledDaemons) {
  unit.send_to = sandbox.data_port();
  const LiveUnits units({unit});
  const std::array<Witness, 3> witnesses{{{sandbox, "fast"}, {sandbox, "window"}, {sandbox, "s2"}}};
  const Words command = sandbox.daemon_command(entry_for(unit) + streams,
                                               {"--listen", to_string(sandbox.data_port())});
  const int kills = short_or_long(20, 1000);
  std::optional<Footprint> readers;
  for (int kill = 1; kill <= kills; ++kill) {
    Process daemon(command);
    if (kill % 10 == 0) {
      for (const Witness& witness : witnesses) {
        ASSERT_TRUE(witness.sees_frames(2)) << daemon.err();
      }
      readers = readers.value_or(Footprint(::getpid()));
    }
    if (kill == kills) {
      expect_flat(*readers, ::getpid());
    }
    // Every other one dies early, perhaps while it makes its segments.
    std::this_thread::sleep_for(up_to(kill % 2 == 0 ? 200ms : 30ms));
    daemon.signal(SIGKILL);
    ASSERT_EQ(daemon.wait(), 128 + SIGKILL) << daemon.err();
    ASSERT_LE(sandbox.segments().size(), 6);
  }
  EXPECT_GE(witnesses[0].tally().restarts, kills / 10 - 1);
  fmt::print("{} kills; {} frames checked, over {} restarts\n", kills, witnesses[0].tally().frames,
             witnesses[0].tally().restarts);
  EXPECT_EQ(sandbox.start_listener()->terminate(), 0);
  EXPECT_TRUE(sandbox.segments().empty());
}

TEST_F(Storms, KilledReadersLeaveNoTrace) {
  const auto daemon = sandbox.start_daemon(entry_for(unit) + streams);
  const Witness witness(sandbox, "fast");
  const LiveUnits units({unit});
  ASSERT_TRUE(witness.sees_frames(100));
  const Footprint before(daemon->pid());
  const int kills = short_or_long(40, 10'000);
  int were_reading = 0;
  std::list<Process> readers;
  for (int kill = 0; kill < kills && !HasFailure(); ++kill) {
    while (readers.size() < 8) {
      readers.emplace_back(sandbox.ctl({"watch", "fast", "--json"}));
    }
    // Every other one dies young, perhaps while it opens the ring.
    const auto place = kill % 2 == 0 ? std::prev(readers.end()) : readers.begin();
    Process& victim = *place;
    ASSERT_TRUE(kill % 2 == 0 || eventually([&] { return !victim.out().empty(); })) << victim.err();
    std::this_thread::sleep_for(up_to(10ms));
    victim.signal(SIGKILL);
    ASSERT_EQ(victim.wait(), 128 + SIGKILL) << victim.err();
    were_reading += victim.out().empty() ? 0 : 1;
    readers.erase(place);
  }
  ASSERT_TRUE(witness.sees_frames());
  expect_flat(before, daemon->pid());
  const Witness::Tally seen = witness.tally();
  fmt::print("{} kills, {} of them after a first frame; {} frames checked, {} datagrams lost\n",
             kills, were_reading, seen.frames, seen.lost);
  ASSERT_EQ(daemon->terminate(), 0);
  EXPECT_EQ(seen.restarts + seen.missed, 0);
  EXPECT_LE(seen.lost, dropped_in(daemon->err(), "s2"));
}

TEST_F(Storms, EachRebootOfASensorEndsInANewEpochOfTheSameStream) {
  const int reboots_each = short_or_long(1, 25);
  std::vector<sim::UnitPlan> plans;
  std::string config;
  std::list<Witness> witnesses;
  for (const char* model : {"Avia", "Mid-40", "Mid-70", "Mid-360"}) {
    sim::UnitPlan& plan =
        plans.emplace_back(signing_unit(sandbox, 2 + static_cast<int>(plans.size()), model));
    // A Gen2 unit takes over 12 s to sample again.
    const Nanos round = plan.model->generation == Generation::first ? 4s : 16s;
    for (int reboot = 0; reboot < reboots_each; ++reboot) {
      const Nanos at = 3s + reboot * round + up_to(500ms);
      plan.power_cuts.push_back({at, up_to(1s)});
    }
    config += entry_for(plan);
    witnesses.emplace_back(sandbox, name_of(plan));
  }
  const auto daemon = sandbox.start_daemon(config + "[[stream]]\nname = 'all'");
  const Witness merged(sandbox, "all");
  const LiveUnits units(plans);
  std::optional<Footprint> before;
  for (std::uint64_t epochs = 1; std::cmp_less_equal(epochs, reboots_each + 1); ++epochs) {
    for (const Witness& witness : witnesses) {
      ASSERT_TRUE(eventually([&] { return witness.tally().epochs >= epochs; })) << daemon->err();
    }
    before = epochs <= 3 ? Footprint(daemon->pid()) : before;
  }
  ASSERT_TRUE(merged.sees_frames());
  expect_flat(*before, daemon->pid(), 8);
  for (const Witness& witness : witnesses) {
    ASSERT_TRUE(witness.sees_frames());
    EXPECT_EQ(witness.tally().restarts + witness.tally().missed, 0);
  }
  fmt::print("{} reboots; {} merged frames checked\n", reboots_each * plans.size(),
             merged.tally().frames);
}

TEST_F(Storms, ReloadsCostTheUntouchedStreamsNothing) {
  const sim::UnitPlan other = signing_unit(sandbox, 3, "Mid-70");
  const std::string steady = entry_for(unit) + streams;
  const std::string view = "[[stream]]\nname = 'view'\n";
  const Words changes{entry_for(other) + view,
                      entry_for(other) + "return_mode = 'dual'\n" + view + "rate_hz = 20",
                      entry_for(other) + view + "sensors = ['s3']\nwindow_ms = 300",
                      view + "range_m = [1, 15]",
                      entry_for(other) + "standby = true\n",
                      view + "no_such_key = 1"};
  const auto daemon = sandbox.start_daemon(steady + changes.front());
  const Witness untouched(sandbox, "fast");
  const std::array<Witness, 2> changing{{{sandbox, "view"}, {sandbox, "s3"}}};
  const LiveUnits units({unit, other});
  const std::size_t reloads = short_or_long(8, 100);
  auto reload = [&, done = 0UL](const std::string& change) mutable {
    sandbox.reload(*daemon, steady + change);
    ++done;
    return eventually([&] {
      return count_of("reloaded the", daemon->err()) + count_of("is refused", daemon->err()) ==
             done;
    });
  };
  std::optional<Footprint> before;
  for (std::size_t count = 1; count <= reloads; ++count) {
    std::this_thread::sleep_for(up_to(400ms));
    const bool is_measured = count == reloads / 2 || count == reloads;
    ASSERT_TRUE(reload(changes.at(is_measured ? 0 : random() % changes.size()))) << daemon->err();
    if (is_measured) {
      ASSERT_TRUE(changing[0].sees_frames(10) && changing[1].sees_frames(5)) << daemon->err();
      before = before.value_or(Footprint(daemon->pid()));
    }
  }
  expect_flat(*before, daemon->pid(), 8);
  const Witness::Tally seen = untouched.tally();
  fmt::print("{} reloads; {} frames checked, {} datagrams lost\n", reloads, seen.frames, seen.lost);
  ASSERT_EQ(daemon->terminate(), 0);
  EXPECT_EQ(seen.restarts + seen.missed, 0);
  EXPECT_EQ(seen.epochs, 1);
  EXPECT_LE(seen.lost, dropped_in(daemon->err(), "s2"));
}

}  // namespace
}  // namespace lidard::test
