// Eight mixed sensors with every stage on, and faults of every kind.
#include <fmt/format.h>

#include <csignal>
#include <list>

#include "tests/stress/length.hpp"
#include "tests/stress/live.hpp"

namespace lidard::test {
namespace {

constexpr std::string_view soak_streams = R"(
[[stream]]
name = "all"
scan = { height_m = [-1, 1] }
datagram_reflectivity = true
[[stream]]
name = "near"
sensors = ["s2"]
rate_hz = 20
window_ms = 120
range_m = [0.5, 18]
drop_boxes = [{ x = [8, 9] }]
[[stream]]
name = "surface"
sensors = ["s3", "s5"]
deskew = true
voxel_m = 0.1
mesh = true
camera = "cam"
[[camera]]
name = "cam"
size = [320, 180]
intrinsics = { fx = 220 }
)";

/// Those with a session keep it under the outages of 1 s, and lose it under those of 5 s.
std::vector<sim::UnitPlan> faulty_units(const Sandbox& sandbox, Nanos duration) {
  std::vector<sim::UnitPlan> plans;
  for (const char* model :
       {"Avia", "Horizon", "Tele-15", "Mid-70", "Mid-40", "Mid-360", "Mid-360L", "HAP"}) {
    sim::UnitPlan& plan =
        plans.emplace_back(signing_unit(sandbox, 2 + static_cast<int>(plans.size()), model));
    plan.faults = {
        .loss = 0.002, .reorder = 0.01, .duplicate = 0.002, .ack_loss = 0.1, .jitter = 300us};
    if (plan.model->generation == Generation::second) {
      plan.work_state = gen1::WorkState::standby;  // Or it would send before it has a host.
    }
    plan.clock.drift_ppm = 10.0 * static_cast<double>(plans.size()) - 45;
  }
  plans[1].clock.type = gen1::stamp_ptp;
  plans[2].clock.type = gen1::stamp_gps;
  plans[3].clock.type = gen1::stamp_pps;
  plans[4].status = 0x40000040;
  for (int round = 0; 4s + round * 40s < duration; ++round) {
    const Nanos at = 3s + round * 40s;
    plans.at(1 + round % 7).faults.outages.push_back({at, round % 2 == 0 ? 1s : 5s});
    plans.at(1 + (round + 3) % 7).power_cuts.push_back({at + 300ms, 500ms});
    plans.at(round % 2 == 0 ? 1 : 5)
        .clock.steps.push_back({at + 1300ms, round % 4 < 2 ? 67s : -1s});
  }
  return plans;
}

/// Each datagram that crossed the cable is in a frame that a reader got, or in a counter.
void expect_no_unexplained_loss(const std::string& log, const std::string& name,
                                sim::WiredUnit::Totals sent, const Witness::Tally& seen) {
  const std::uint64_t delivered = sent.point_datagrams - sent.lost;
  const std::uint64_t framed = total_in(log, name, Count::datagrams);
  const std::uint64_t dropped_frames = total_in(log, name, Count::dropped_frames);
  fmt::print(
      "{}: {} sent, {} lost on the way, {} in {} frames and {} dropped ones, {} dropped and "
      "counted; {} epochs\n",
      name, sent.point_datagrams, sent.lost, framed, seen.frames, dropped_frames,
      dropped_in(log, name), seen.epochs);
  EXPECT_EQ(seen.restarts, 0) << name;
  // The backlog after a stall can lap a reader, or fill a busy GPU's queue. Both are counted.
  EXPECT_EQ(seen.frames + seen.missed, total_in(log, name, Count::frames)) << name;
  EXPECT_EQ(framed - seen.datagrams, seen.missed_datagrams) << name;
  EXPECT_LE(framed, delivered) << name;
  // Up to 3 ms of data is still on the cable at the end.
  EXPECT_GE(framed + dropped_in(log, name) + 15, delivered) << name;
}

TEST(Soak, MixedSensorsWithFaultsGiveRightFramesAndNothingGrows) {
  const auto duration = short_or_long<Nanos>(8s, 30min);
  const Sandbox sandbox;
  std::vector<sim::UnitPlan> plans = faulty_units(sandbox, duration);
  plans.resize(is_sanitized ? 4 : plans.size());  // Eight would not run in real time.
  std::string config =
      fmt::format("record = '{}'\nrecord_total_mb = 100\n", sandbox.path("drive.pcap"));
  std::list<Witness> own;
  for (const sim::UnitPlan& plan : plans) {
    config += entry_for(plan) + (own.empty() ? "return_mode = 'triple'\n" : "");
    own.emplace_back(sandbox, name_of(plan));
  }
  config += soak_streams;
  const auto daemon = sandbox.start_daemon(
      config, {"--device", device_names().at(device_names()[1] == "opencl" ? 0 : 1)});
  const std::array<Witness, 3> views{
      {{sandbox, "all"}, {sandbox, "near"}, {sandbox, "surface", Witness::Points::moved}}};
  const std::jthread camera = start_filming(sandbox.instance(), {320, 180});
  LiveUnits units(plans);

  std::optional<Footprint> before;
  const Nanos start = steady_now();
  for (int tenth = 1; tenth <= 10 && !HasFailure(); ++tenth) {
    const Process passer_by(sandbox.ctl({"watch", "all"}));
    std::this_thread::sleep_for(start + duration * tenth / 10 - steady_now());
    if (tenth % short_or_long(10, 4) == 1) {
      // The backlog also takes the pools of batches to their bounds, from where they must shrink.
      daemon->signal(SIGSTOP);
      std::this_thread::sleep_for(short_or_long(800ms, 1800ms));
      daemon->signal(SIGCONT);
    }
    daemon->signal(SIGHUP);
    for (const Witness& witness : views) {
      ASSERT_TRUE(witness.sees_frames()) << daemon->err();
    }
    const Footprint now(daemon->pid());
    fmt::print("{:.0f} s: {:.1f} MiB, {} descriptors\n", to_seconds(steady_now() - start),
               now.resident_mib, now.descriptors);
    before = tenth <= short_or_long(6, 2) ? now : before;
  }
  for (const Witness& witness : own) {
    ASSERT_TRUE(witness.sees_frames()) << daemon->err();
  }
  expect_flat(*before, daemon->pid(), before->resident_mib / short_or_long(5, 20));

  const std::vector<sim::WiredUnit>& ended = units.stop();
  ASSERT_EQ(daemon->terminate(), 0);
  const std::string log = daemon->err();
  for (std::size_t i = 0; const Witness& witness : own) {
    const std::string name = name_of(plans[i]);
    eventually(
        [&] {
          return witness.tally().frames + witness.tally().missed ==
                 total_in(log, name, Count::frames);
        },
        5s);
    expect_no_unexplained_loss(log, name, ended[i++].totals(), witness.tally());
  }
  // The first has no outage and no reboot, after which a loss could not be known.
  const std::uint64_t lost = total_in(log, "s2", Count::lost);
  EXPECT_GE(lost + 2, ended.front().totals().lost);
  EXPECT_LE(lost, ended.front().totals().lost + dropped_in(log, "s2") + 15);
  constexpr std::uint32_t wanted = LIDARD_FRAME_DESKEWED | LIDARD_FRAME_HAS_IMAGE;
  EXPECT_EQ(views[2].tally().flags & wanted, wanted);
  fmt::print("views: {}, {} and {} frames; the log has {} lines\n", views[0].tally().frames,
             views[1].tally().frames, views[2].tally().frames, count_of("\n", log));
}

}  // namespace
}  // namespace lidard::test
