// A Gen2 session and a simulated unit, in simulated time.
#include "daemon/drivers/livox/gen2_session.hpp"

#include <gmock/gmock.h>

#include "daemon/drivers/livox/gen2_faults.hpp"
#include "daemon/sim/gen2_registers.hpp"

namespace lidard::test {
namespace {

using namespace livox;
using gen2::Key;
using testing::ElementsAre;

constexpr Ipv4 our_host{{10, 0, 0, 5}};

/// The unit turns down each write before `busy_until` as "not now".
struct Gen2Talk {
  explicit Gen2Talk(const Settings& settings, Nanos busy = 0s, const char* model = "Mid-360")
      : plan{.model = &model_named(model)}, session(new_session(settings)), busy_until(busy) {
    unit.power_on(now);
  }

  gen2::Session new_session(const Settings& settings) const {
    return {plan.model, settings, our_host, {1, 2, 3}};
  }

  std::optional<gen2::ControlFrame> ask(const gen2::ControlFrame& request) {
    if (request.command == gen2::Command::write_keys && now < busy_until) {
      return {{request.sequence, request.command, true, true, {gen2::not_now, 0, 0}}};
    }
    const auto answer = unit.receive({}, gen2::encode(request), now);
    return answer ? gen2::parse_control(answer->bytes) : std::nullopt;
  }

  void run_until(Nanos end) {
    for (; now < end; now += 10ms) {
      while (now >= unit.next_due()) {
        unit.step();
      }
      session.discovered(now);
      for (const gen2::ControlFrame& request : session.poll(now).frames) {
        if (const auto answer = ask(request)) {
          session.received(*answer, now);
        }
      }
    }
  }

  bool sends_to_us() const { return unit.destination(Key::point_destination).address == our_host; }

  sim::UnitPlan plan;
  sim::Gen2Registers unit{plan};
  gen2::Session session;
  Nanos busy_until;
  Nanos now{};
};

TEST(Gen2Session, SettingsThatTheUnitCannotTakeYetAreWrittenAgain) {
  for (const bool standby : {false, true}) {
    Gen2Talk talk({.imu = false, .standby = standby}, 3s);
    talk.run_until(10s);
    EXPECT_EQ(talk.unit.value(gen2::Key::imu), 0);
    EXPECT_EQ(talk.unit.is_sampling(), !standby);
    EXPECT_EQ(talk.session.state(),
              standby ? gen2::Session::State::standby : gen2::Session::State::sampling);
  }
}

TEST(Gen2Session, AStopJustAfterAChangeOfSettingsStillPutsTheUnitInStandby) {
  Gen2Talk talk({}, 0s);
  talk.run_until(1s);
  ASSERT_TRUE(talk.unit.is_sampling());
  talk.session.change({.standby_at_stop = true}, talk.now);
  talk.session.leave(talk.now);
  talk.run_until(1100ms);
  EXPECT_FALSE(talk.unit.is_sampling());
  EXPECT_EQ(talk.session.state(), gen2::Session::State::closed);
}

TEST(Gen2Session, OnlyValuesThatDifferAreWritten) {
  Gen2Talk talk({});
  talk.run_until(2s);
  EXPECT_EQ(talk.unit.writes(), 3) << "the three destinations";

  talk.session = talk.new_session({});
  talk.run_until(4s);
  talk.unit.restart(talk.now, talk.now + 7500ms);
  talk.run_until(20s);
  EXPECT_EQ(talk.session.state(), gen2::Session::State::sampling);
  EXPECT_EQ(talk.unit.writes(), 3) << "after a restart of each side";

  talk.session.change({.imu = false}, talk.now);
  talk.run_until(22s);
  EXPECT_EQ(talk.unit.writes(), 4);
}

TEST(Gen2Session, AHapThatIsIdleAfterARestartIsStartedAgain) {
  Gen2Talk talk({}, 0s, "HAP");
  talk.run_until(2s);
  talk.unit.restart(talk.now, talk.now + 1s);
  talk.run_until(8s);
  EXPECT_TRUE(talk.unit.is_sampling());
}

TEST(Gen2Session, EachTimeThatAnotherHostTakesTheUnitItIsLeftToItForLonger) {
  Gen2Talk talk({});
  talk.run_until(2s);
  const Endpoint rival{{{10, 0, 0, 77}}, 56301};
  const auto seconds_until_taken_back = [&] {
    talk.ask({.command = gen2::Command::write_keys,
              .payload = gen2::encode_keys(
                  {{Key::point_destination, pack(rival.address, rival.port, std::uint16_t{0})}})});
    const Nanos taken = talk.now;
    talk.run_until(taken + 900ms);
    EXPECT_EQ(talk.session.redirection().value_or(gen2::Session::Redirection{}).destination, rival);
    EXPECT_FALSE(talk.session.answers_without_data());
    while (!talk.sends_to_us() && talk.now < taken + 1h) {
      talk.run_until(talk.now + 10ms);
    }
    const Nanos back = talk.now;
    talk.run_until(back + 2s);
    return to_seconds(back - taken);
  };
  for (const double wait : {1, 4, 16, 64, 256, 256}) {
    EXPECT_NEAR(seconds_until_taken_back(), wait + 1, 1);
  }
  talk.run_until(talk.now + 11min);
  EXPECT_NEAR(seconds_until_taken_back(), 2, 1);
}

TEST(Gen2Identity, AMid360sIsToldByItsFirmwareThoughItCallsItselfAMid360) {
  const auto type_of = [](std::uint8_t firmware) {
    const std::string product = "DevType:Mid-360 FmType:App";
    Bytes payload{0, 3, 0};
    gen2::append_keys(payload, {{Key::serial, pack(to_field("47MDL000000012"))},
                                {Key::product, Bytes(product.begin(), product.end())},
                                {Key::firmware, {firmware, 1, 1, 8}}});
    return gen2::parse_read_identity({1, gen2::Command::read_keys, true, true, payload},
                                     {{}, 56100})
        .value_or(gen2::Identity{})
        .device_type;
  };
  EXPECT_EQ(type_of(35), 35);
  EXPECT_EQ(type_of(13), 9);
}

TEST(Gen2FaultCodes, AMissingGpsMessageIsAFaultOnlyOfAUnitWithAWire) {
  const gen2::Keys values{
      {Key::faults, pack(std::array<std::uint32_t, 8>{0x04070002, 0x01040002})}};
  const auto named = [](const char* name) { return testing::Field(&Problem::name, name); };
  EXPECT_THAT(gen2::faults_of(values, false), ElementsAre(named("dirty window")));
  EXPECT_THAT(gen2::faults_of(values, true),
              ElementsAre(named("sync fault"), named("dirty window")));
}

TEST(Gen2Simulator, ARestartGoesThroughErrorSilenceMotorStartAndReady) {
  sim::Gen2Registers unit({.model = &model_named("Mid-360")});
  unit.power_on(0s);
  unit.restart(0s, 7500ms);
  std::vector<std::pair<int, Nanos>> changes;
  for (Nanos now{}; now < 15s; now = unit.next_due()) {
    if (unit.step() && (changes.empty() || changes.back().first != unit.value(Key::state))) {
      changes.emplace_back(unit.value(Key::state), now);
    }
  }
  using testing::Pair;
  EXPECT_THAT(changes,
              ElementsAre(Pair(4, 0s), Pair(6, 7500ms), Pair(9, 12200ms), Pair(1, 12220ms)));
}

}  // namespace
}  // namespace lidard::test
