#include <gmock/gmock.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <sstream>

#include "daemon/drivers/livox/driver.hpp"
#include "daemon/health/sensor_monitor.hpp"

namespace lidard {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A sensor in simulated time, with the log caught.
class Monitor : public testing::Test {
 protected:
  Monitor() {
    spdlog::set_default_logger(std::make_shared<spdlog::logger>(
        "test", std::make_shared<spdlog::sinks::ostream_sink_mt>(text)));
    spdlog::set_pattern("%l: %v");
    vitals.driver = &livox::driver();
    run_for(1s);
    entries();
  }
  ~Monitor() override { spdlog::set_default_logger(usual); }

  void run_for(Nanos duration, const std::function<void()>& each_tick = [] {}) {
    for (const Nanos end = now + duration; now < end; now += monitor_interval) {
      vitals.add(Count::frames, frames_a_tick);
      vitals.add(Count::returns, frames_a_tick * 24'000);
      vitals.add(Count::points, frames_a_tick * points_a_frame);
      each_tick();
      health = {.subject = {"front"}, .link = link, .pose = pose};
      monitor.look(vitals, health, now, [] { return "the cause"; });
    }
  }

  std::vector<std::string> entries() {
    std::vector<std::string> lines;
    for (std::string line; std::getline(text, line);) {
      lines.push_back(line);
    }
    text.clear();
    return lines;
  }

  std::shared_ptr<spdlog::logger> usual = spdlog::default_logger();
  std::stringstream text;
  Vitals vitals;
  SensorMonitor monitor;
  SensorHealth health;
  LinkReport link{SensorState::silent};
  Pose pose;
  Nanos now = 100s;
  std::uint64_t frames_a_tick = 2;
  std::uint64_t points_a_frame = 18'000;
};

TEST_F(Monitor, AHealthySensorHasRatesAndLogsNothing) {
  run_for(1h);
  EXPECT_THAT(entries(), testing::IsEmpty());
  EXPECT_EQ(health.state, SensorState::streaming);
  EXPECT_DOUBLE_EQ(health.rates.frames, 8);
  EXPECT_DOUBLE_EQ(health.rates.real_return_share, 0.75);
}

TEST_F(Monitor, EmptyReturnsAreReportedWithinASecond) {
  points_a_frame = 100;
  run_for(500ms);
  EXPECT_THAT(entries(), ElementsAre(HasSubstr("warning: front: nearly all returns are empty")));
}

TEST_F(Monitor, BitsThatToggleAreReportedAtOnceAndOnlyOnce) {
  const auto flicker = [&] {
    vitals.conditions_seen = now % 1s == 0s ? conditions_in(0x41, livox::driver().conditions()) : 0;
  };
  run_for(500ms, flicker);
  EXPECT_THAT(entries(), ElementsAre(HasSubstr("too hot"), HasSubstr("window is dirty")));
  run_for(10min, flicker);
  EXPECT_THAT(entries(), testing::IsEmpty());
  EXPECT_THAT(health.conditions, ElementsAre("temperature", "dirty window"));
  run_for(1min);
  EXPECT_THAT(entries(), ElementsAre(HasSubstr("dirty window"), HasSubstr("temperature")));
  EXPECT_THAT(health.conditions, testing::IsEmpty());
}

TEST_F(Monitor, SteadyLossMakesOneEntryAMinuteWhichNamesTheCause) {
  run_for(90s, [&] {
    vitals.add(Count::datagrams, 600);
    vitals.add(Count::lost);
    vitals.add(Count::socket_overflow);
  });
  EXPECT_THAT(entries(),
              ElementsAre(HasSubstr("rmem_max"), HasSubstr("lost=240 socket_overflow=240")));
}

TEST_F(Monitor, OneWarningHidesNoOther) {
  run_for(5s, [&] { vitals.add(Count::stranger); });
  run_for(5s, [&] {
    vitals.add(Count::stranger);
    vitals.add(Count::datagrams, 600);
    vitals.add(Count::late);
    vitals.add(Count::lost, 5);
    vitals.add(Count::bad_crc);
  });
  EXPECT_THAT(entries(),
              ElementsAre(HasSubstr("not one of our sensors"), HasSubstr("raise grace_ms"),
                          HasSubstr("check the cable"), HasSubstr("bad_crc=1")));
}

TEST_F(Monitor, FramesThatKeepBeingDroppedAreAProblemAndOneStallIsNot) {
  vitals.add(Count::dropped_frames, 30);
  for (int second = 0; second < 10; ++second) {
    run_for(1s);
    EXPECT_THAT(health.problems, testing::IsEmpty());
  }
  run_for(6s, [&] { vitals.add(Count::dropped_frames, 2); });
  ASSERT_EQ(health.problems.size(), 1);
  EXPECT_EQ(health.problems[0].severity, Severity::error);
  EXPECT_THAT(health.problems[0].text, HasSubstr("50% of its frames are dropped"));
  run_for(5s);
  EXPECT_THAT(health.problems, testing::IsEmpty());
}

auto is_problem(Severity severity, const std::string& text) {
  return ElementsAre(testing::FieldsAre(testing::_, severity, HasSubstr(text)));
}

TEST_F(Monitor, SustainedLossIsAWarningFromOnePercentAndAnErrorFromTen) {
  const auto lose = [&](std::uint64_t of_1000, Count place = Count::end) {
    run_for(6s, [&] {
      vitals.add(Count::datagrams, 1000 - of_1000);
      vitals.add(Count::lost, of_1000);
      if (place != Count::end) {
        vitals.add(place, of_1000);
      }
    });
    return health.problems;
  };
  vitals.add(Count::lost, 5000);
  run_for(2s);
  EXPECT_THAT(health.problems, testing::IsEmpty()) << "one outage";
  EXPECT_THAT(lose(9), testing::IsEmpty());
  EXPECT_THAT(lose(10), is_problem(Severity::warning, "1% of its data"));
  EXPECT_THAT(lose(99), is_problem(Severity::warning, "check the cable"));
  EXPECT_THAT(lose(100, Count::socket_overflow), is_problem(Severity::error, "rmem_max"));
  EXPECT_THAT(lose(0), testing::IsEmpty());
}

TEST_F(Monitor, ASensorThatIsNotFoundOrDoesNotStartBecomesAnError) {
  frames_a_tick = 0;
  link.state = SensorState::waiting;
  run_for(4s);
  EXPECT_THAT(health.problems, testing::IsEmpty());
  run_for(3s,
          [&] { link.state = now % 1s == 0s ? SensorState::waiting : SensorState::connecting; });
  EXPECT_THAT(health.problems, is_problem(Severity::error, "the cause"));
  link.state = SensorState::waiting;
  run_for(1h);
  link.state = SensorState::waking;
  run_for(15s);
  EXPECT_THAT(health.problems, testing::IsEmpty());
  run_for(16s);
  EXPECT_THAT(health.problems, is_problem(Severity::error, "does not begin to sample"));
  link.state = SensorState::silent;
  run_for(500ms);
  EXPECT_THAT(health.problems, testing::IsEmpty()) << "its first frame is on the way";
}

TEST_F(Monitor, TheFirewallIsBlamedOnlyIfNothingArrives) {
  frames_a_tick = 0;
  link.answers_without_data = true;
  run_for(3s);
  EXPECT_THAT(health.problems, is_problem(Severity::error, "firewall"));
  run_for(3s, [&] { vitals.add(Count::imu_samples, 50); });
  EXPECT_THAT(health.problems, is_problem(Severity::error, "IMU samples arrive, but no points"));
  run_for(3s, [&] { vitals.add(Count::bad_crc, 500); });
  EXPECT_THAT(health.problems, is_problem(Severity::error, "cannot be read: bad_crc"));
}

TEST_F(Monitor, GravityThatIsOverTwentyDegreesOffThePoseIsAWarning) {
  vitals.gravity.set({Mount({.roll_deg = 170, .pitch_deg = -30}).turn_back({0, 0, 1})});
  pose = {.roll_deg = 170, .pitch_deg = -11, .yaw_deg = 90};
  run_for(1s);
  EXPECT_THAT(health.problems, testing::IsEmpty());
  pose.pitch_deg = -9;
  run_for(1s);
  EXPECT_THAT(health.problems, is_problem(Severity::warning, "roll = 170.0 and pitch = -30.0"));
}

TEST_F(Monitor, AStepIsReportedOnce) {
  vitals.last_sensor_step = 67s;
  vitals.add(Count::sensor_clock_steps);
  run_for(1min);
  EXPECT_THAT(entries(), ElementsAre(HasSubstr("the sensor's clock stepped by +67.000 s")));
}

TEST_F(Monitor, ItIsStreamingOnlyWhileFramesFlow) {
  frames_a_tick = 0;
  run_for(3s);
  EXPECT_EQ(health.state, SensorState::silent);
  EXPECT_THAT(entries(), ElementsAre(HasSubstr("frames have stopped")));
}

}  // namespace
}  // namespace lidard
