#include <gmock/gmock.h>

#include "daemon/drivers/livox/gen1_session.hpp"
#include "daemon/sim/wired_unit.hpp"

namespace lidard::livox::gen1 {
namespace {

using State = Session::State;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Session::Route route{{{127, 0, 0, 2}}, {{127, 0, 0, 1}}};
constexpr Session::Ports ports{1, 2, 3};

/// A session whose unit is played by the test.
class ScriptedSession : public testing::Test {
 protected:
  std::vector<Command> sent_at(Nanos time) {
    now = time;
    std::vector<Command> commands;
    for (const ControlFrame& frame : session.poll(now).frames) {
      commands.push_back(frame.command);
      last[frame.command] = frame;
    }
    return commands;
  }

  std::vector<Command> after_ack(Command command, Bytes payload = {0}) {
    session.received({FrameType::ack, last.at(command).sequence, command, std::move(payload)}, now);
    return sent_at(now);
  }

  void reach_sampling() {
    session.announced(route, now);
    ASSERT_THAT(sent_at(now), ElementsAre(Command::handshake));
    ASSERT_THAT(after_ack(Command::handshake),
                ElementsAre(Command::heartbeat, Command::device_info));
    ASSERT_THAT(after_ack(Command::device_info, {0, 3, 7, 0, 0}), IsEmpty());
    // As a real Mid-70 answers.
    ASSERT_THAT(after_ack(Command::heartbeat, {0, 1, 0, 0, 0, 0, 0}),
                ElementsAre(Command::coordinates, Command::set_return_mode));
    ASSERT_THAT(after_ack(Command::coordinates), IsEmpty());
    ASSERT_THAT(after_ack(Command::set_return_mode), ElementsAre(Command::sampling));
    ASSERT_THAT(after_ack(Command::sampling), IsEmpty());
    ASSERT_EQ(session.state(), State::sampling);
  }

  Session session{&model_named("Mid-70"), {}, ports};
  Nanos now = 10s;
  std::map<Command, ControlFrame> last;
};

TEST_F(ScriptedSession, LeavesByStoppingAndThenDisconnecting) {
  reach_sampling();
  EXPECT_EQ(session.firmware(), "03.07.0000");
  session.leave(now);
  EXPECT_THAT(sent_at(now), ElementsAre(Command::sampling));
  EXPECT_THAT(last[Command::sampling].payload, ElementsAre(0));
  EXPECT_THAT(after_ack(Command::sampling), ElementsAre(Command::disconnect));
  after_ack(Command::disconnect);
  EXPECT_EQ(session.state(), State::closed);
}

TEST_F(ScriptedSession, SamplingWaitsForTheStoredPoseIfThatIsWanted) {
  reach_sampling();
  session.change({.pose_from_unit = true}, now);
  sent_at(now);
  after_ack(Command::heartbeat, {0, 1, 0, 0, 0, 0, 0});
  after_ack(Command::coordinates);
  after_ack(Command::set_return_mode);
  after_ack(Command::read_extrinsics, {1});
  sent_at(now + 2s);
  EXPECT_EQ(session.state(), State::configuring);

  const Bytes answer = pack(std::uint8_t{0}, 1.0F, 2.0F, 3.0F, 40, 50, -60);
  session.received(
      {FrameType::ack, last[Command::read_extrinsics].sequence, Command::read_extrinsics, answer},
      now);
  EXPECT_EQ(session.poll(now).extrinsics,
            (Extrinsics{
                .roll_deg = 1, .pitch_deg = 2, .yaw_deg = 3, .x_mm = 40, .y_mm = 50, .z_mm = -60}));
  EXPECT_EQ(session.state(), State::starting);
}

TEST_F(ScriptedSession, LeavingADeadUnitTakesHalfASecond) {
  reach_sampling();
  const Nanos start = now;
  session.leave(now);
  while (session.state() != State::closed) {
    sent_at(session.next_poll());
  }
  EXPECT_LE(now - start, 500ms);
  EXPECT_TRUE(last.contains(Command::disconnect));
}

TEST_F(ScriptedSession, AnAnnouncementChangesNothingWhileDataFlows) {
  reach_sampling();
  session.data_arrived(now);
  session.announced({{{127, 0, 0, 66}}, route.path}, now);
  for (int i = 0; i < 30; ++i) {
    session.data_arrived(now);
    EXPECT_THAT(sent_at(now + 10ms), IsEmpty());
  }
  EXPECT_EQ(session.route(), route);
}

TEST_F(ScriptedSession, AnAnnouncementFromElsewhereCountsOnlyIfTheUnitNoLongerAnswers) {
  reach_sampling();
  const Session::Route elsewhere{{{127, 0, 0, 66}}, route.path};
  session.announced(elsewhere, now);
  EXPECT_THAT(sent_at(now + 800ms), ElementsAre(Command::heartbeat));
  after_ack(Command::heartbeat, {0, 1, 0, 0, 0, 0, 0});
  sent_at(now + 500ms);
  EXPECT_EQ(session.route(), route);

  session.announced(elsewhere, now);
  EXPECT_THAT(sent_at(now + 600ms), ElementsAre(Command::handshake));
  EXPECT_EQ(session.route(), elsewhere);
}

TEST_F(ScriptedSession, AnAnnouncementJustAfterTheLastDataRestartsIt) {
  reach_sampling();
  session.data_arrived(now);
  session.announced(route, now + 1ms);
  EXPECT_THAT(sent_at(session.next_poll()), ElementsAre(Command::handshake));
  EXPECT_LT(now, 10s + 200ms);
}

TEST_F(ScriptedSession, SilenceLosesTheUnitButMissingAcksAloneDoNot) {
  reach_sampling();
  while (now < 20s) {
    session.data_arrived(now);
    sent_at(session.next_poll());
    ASSERT_EQ(session.state(), State::sampling);
  }
  while (session.state() == State::sampling) {
    sent_at(session.next_poll());
  }
  EXPECT_EQ(session.state(), State::searching);
  EXPECT_NEAR(to_seconds(now), 23, 0.2);
  EXPECT_EQ(session.next_poll(), never);
}

TEST_F(ScriptedSession, LateAndRepeatedAcksAndWarningsAreHarmless) {
  session.announced(route, now);
  sent_at(now);
  const ControlFrame ack{
      FrameType::ack, last[Command::handshake].sequence, Command::handshake, {0}};
  EXPECT_THAT(sent_at(now + 700ms), ElementsAre(Command::handshake));
  session.received({FrameType::message, ack.sequence, Command::abnormal_status, {64, 0, 0, 64}},
                   now);
  session.received({FrameType::ack, ack.sequence, Command::handshake, {}}, now);
  EXPECT_EQ(session.state(), State::handshaking);
  session.received(ack, now);
  sent_at(now);
  after_ack(Command::heartbeat, {0, 1, 0, 0, 0, 0, 0});
  session.received(ack, now);
  EXPECT_EQ(session.state(), State::configuring);
}

/// A session and a simulated unit, in simulated time.
struct Pair {
  explicit Pair(const sim::UnitPlan& plan, const Settings& settings = {})
      : wire(plan), session(plan.device_type ? nullptr : plan.model, settings, ports) {}

  void deliver(Nanos now, const sim::Emission& emission) {
    if (emission.kind == sim::Emission::Kind::points) {
      session.data_arrived(now);
      points.emplace_back(now, emission.bytes[9]);
    }
    for (const ControlFrame& frame : parse_control(emission.bytes)) {
      if (parse_announcement(frame)) {
        session.announced(route, now);
      } else {
        session.received(frame, now);
      }
    }
  }

  void run_until(Nanos end) {
    for (Nanos now{}; (now = std::min(wire.next_due(), session.next_poll())) <= end;) {
      wire.run_until(now, [&](Nanos when, const sim::Emission& each) { deliver(when, each); });
      const Session::Output output = session.poll(now);
      warnings.insert(warnings.end(), output.warnings.begin(), output.warnings.end());
      for (const ControlFrame& frame : output.frames) {
        wire.receive({route.path.host, ports.command}, encode(frame), now);
      }
    }
  }

  Nanos first_points_after(Nanos time) const {
    const auto found = std::ranges::find_if(points, [&](const auto& p) { return p.first > time; });
    return found == points.end() ? never : found->first;
  }

  sim::WiredUnit wire;
  Session session;
  std::vector<std::pair<Nanos, int>> points;  ///< With their data types.
  std::vector<std::string> warnings;
};

sim::UnitPlan mid70() { return {.model = &model_named("Mid-70")}; }

TEST(Session, EveryModelReachesSamplingWithoutAWarning) {
  for (const LivoxModel& model : models) {
    Pair pair({.model = &model, .spherical = true});
    pair.run_until(50ms);
    EXPECT_EQ(pair.session.state(), State::sampling) << model.name;
    EXPECT_THAT(pair.warnings, IsEmpty()) << model.name;
    EXPECT_EQ(pair.points.at(0).second, model.max_returns == 1 ? 0 : 2) << model.name;
  }
}

TEST(Session, APowerCycledUnitGetsItsSettingsAgain) {
  for (const Nanos off : {20ms, 1000ms, 5000ms}) {
    sim::UnitPlan plan = mid70();
    plan.power_cuts = {{1s, off}};
    Pair pair(plan, {.return_mode = ReturnMode::dual});
    pair.run_until(1500ms + off);
    EXPECT_LT(pair.first_points_after(1s), 1s + off + 200ms);
    EXPECT_EQ(pair.points.back().second, 4);
  }
}

TEST(Session, DataResumesAfterACableIsPulled) {
  for (const Nanos pulled : {1000ms, 2000ms, 2900ms, 6000ms}) {
    sim::UnitPlan plan = mid70();
    plan.faults.outages = {{1s, pulled}};
    Pair pair(plan);
    pair.run_until(2500ms + pulled);
    // After a long pull the unit has dropped us, and announces itself once a second.
    EXPECT_LT(pair.first_points_after(1s), 1s + pulled + (pulled <= 2s ? 10ms : 1100ms));
    EXPECT_EQ(pair.session.state(), State::sampling);
  }
}

TEST(Session, ASleepingUnitIsWoken) {
  for (const auto& [state, wake_time] :
       {std::pair{WorkState::standby, 900ms}, {WorkState::power_saving, 9700ms}}) {
    sim::UnitPlan plan = mid70();
    plan.work_state = state;
    Pair pair(plan);
    pair.run_until(wake_time + 200ms);
    EXPECT_THAT(pair.points, testing::Not(IsEmpty()));
    EXPECT_THAT(pair.warnings, IsEmpty());
  }
}

TEST(Session, AConfiguredStandbyIsNoFault) {
  Pair pair(mid70(), {.standby = true});
  pair.run_until(10s);
  EXPECT_EQ(pair.session.state(), State::standby);
  EXPECT_EQ(pair.wire.unit().work_state(), WorkState::standby);
  EXPECT_THAT(pair.points, IsEmpty());
  EXPECT_THAT(pair.warnings, IsEmpty());
}

TEST(Session, HalfOfAllAcksMayBeLost) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    sim::UnitPlan plan = mid70();
    plan.seed = seed;
    plan.faults.ack_loss = 0.5;
    plan.status = 0x40000040;
    Pair pair(plan, {.return_mode = ReturnMode::dual});
    for (Nanos end = 100ms; pair.session.state() != State::sampling; end += 100ms) {
      ASSERT_LT(end, 5s) << seed;
      pair.run_until(end);
    }
    EXPECT_THAT(pair.wire.unit().requests().at(Command::set_return_mode), ElementsAre(2));
  }
}

TEST(Session, AnIgnoredCommandDelaysSamplingOnlyBriefly) {
  sim::UnitPlan plan = mid70();
  plan.silent_commands = {Command::set_return_mode, Command::device_info};
  Pair pair(plan);
  pair.run_until(2500ms);
  EXPECT_LT(pair.first_points_after(0s), 300ms);
  EXPECT_THAT(pair.warnings, ElementsAre(HasSubstr("the return mode")));
}

TEST(Session, AnUnknownModelMayRefuseWhatItLacks) {
  Pair pair({.model = &model_named("Mid-40"), .device_type = 99});
  pair.run_until(50ms);
  EXPECT_EQ(pair.session.state(), State::sampling);
  EXPECT_THAT(pair.warnings, ElementsAre(HasSubstr("return mode"), HasSubstr("IMU")));
}

TEST(Session, AReturnModeThatTheModelLacksBecomesItsDensest) {
  Pair pair(mid70(), {.return_mode = ReturnMode::triple});
  pair.run_until(50ms);
  EXPECT_EQ(pair.points.at(0).second, 4);
  EXPECT_THAT(pair.warnings, ElementsAre(HasSubstr("Mid-70")));
}

TEST(Session, EverySettingReachesAModelThatHasIt) {
  const Settings all{
      .repetitive_scan = true, .high_sensitivity = false, .rain_and_fog = true, .fan = false};
  const auto request_to = [&](const char* model, Command command) {
    Pair pair({.model = &model_named(model)}, all);
    pair.run_until(5ms);
    const auto& requests = pair.wire.unit().requests();
    return requests.contains(command) ? requests.at(command) : Bytes();
  };
  EXPECT_THAT(request_to("Avia", Command::write_parameters),
              ElementsAre(1, 0, 1, 0, 0, 2, 0, 1, 0, 1));
  EXPECT_THAT(request_to("Tele-15", Command::write_parameters), ElementsAre(1, 0, 1, 0, 0));
  EXPECT_THAT(request_to("Horizon", Command::set_fan), ElementsAre(0));
  EXPECT_THAT(request_to("Mid-40", Command::rain_and_fog), ElementsAre(1));
}

TEST(Session, AChangedSettingAppliesWithoutAPause) {
  Pair pair(mid70());
  pair.run_until(100ms);
  pair.session.change({.return_mode = ReturnMode::dual}, 100ms);
  pair.run_until(110ms);
  EXPECT_LT(pair.first_points_after(100ms), 101ms);
  EXPECT_EQ(pair.points.back().second, 4);
}

TEST(Session, StandbyAtStopIsSentBeforeTheDisconnect) {
  Pair pair(mid70(), {.standby_at_stop = true});
  pair.run_until(100ms);
  pair.session.leave(100ms);
  pair.run_until(101ms);
  EXPECT_EQ(pair.session.state(), State::closed);
  EXPECT_EQ(pair.wire.unit().work_state(), WorkState::standby);
  EXPECT_FALSE(pair.wire.unit().is_connected());
}

TEST_F(ScriptedSession, UtcIsSentOnceAfterEachPulseAndNeverLate) {
  session = Session(&model_named("Mid-70"), {.send_utc = true}, ports);
  session.set_utc_offset(1'599'758'090s - 50ms);
  reach_sampling();
  const auto tells_at = [&](Nanos time) {
    return std::ranges::count(sent_at(time), Command::utc_time);
  };
  EXPECT_EQ(tells_at(10250ms), 1);
  EXPECT_THAT(last[Command::utc_time].payload,
              ElementsAre(0x14, 0x09, 0x0A, 0x11, 0x00, 0xE9, 0xA4, 0x35));
  EXPECT_EQ(tells_at(10400ms), 0);
  EXPECT_EQ(tells_at(11700ms), 0);
  EXPECT_EQ(tells_at(12250ms), 1);
}

}  // namespace
}  // namespace lidard::livox::gen1
