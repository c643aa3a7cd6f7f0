#include "daemon/health/sensor_monitor.hpp"
#include "daemon/assembly/frame_info.hpp"

#include <fmt/core.h>

#include <numbers>
#include <utility>

namespace lidard {
namespace {

constexpr Nanos silent_after = 1s;
constexpr Nanos condition_hold = 2s;  // Real status bits toggle within 100 ms.
constexpr Nanos absent_after = 5s;
constexpr Nanos longest_waking = 30s;  // A motor takes up to 10 s.
constexpr double max_off_level_deg = 20;

std::optional<Problem> as_error(std::string name, std::string text) {
  return Problem{std::move(name), Severity::error, std::move(text)};
}

Level level_of(const Vector3& up, const Pose& pose) {
  constexpr double degrees = 180 / std::numbers::pi;
  return {std::atan2(up[1], up[2]) * degrees,
          std::atan2(-up[0], std::hypot(up[1], up[2])) * degrees,
          std::acos(std::clamp(Mount(pose).turn(up)[2], -1.0, 1.0)) * degrees};
}

}  // namespace

std::uint64_t SensorMonitor::growth(const Snapshot& from, const Snapshot& to, Count count) {
  const auto index = std::to_underlying(count);
  return to.counts[index] - from.counts[index];
}

Rates SensorMonitor::rates() const {
  const auto grown = [&](Count count) {
    return static_cast<double>(growth(history_.front(), history_.back(), count));
  };
  const double seconds = std::max(to_seconds(history_.back().time - history_.front().time), 1e-3);
  return {.datagrams = grown(Count::datagrams) / seconds,
          .points = grown(Count::points) / seconds,
          .frames = grown(Count::frames) / seconds,
          .imu_samples = grown(Count::imu_samples) / seconds,
          .real_return_share = grown(Count::points) / std::max(grown(Count::returns), 1.0)};
}

void SensorMonitor::look(Vitals& vitals, SensorHealth& health, Nanos now, const Absence& absence) {
  history_.push_back({now, vitals.snapshot()});
  health.rates = rates();
  judge_flow(health, now);
  if (const std::uint64_t signs = vitals.rival_signs; std::exchange(rival_signs_, signs) != signs) {
    rival_seen_ = now;
  }
  if (now - rival_seen_ <= condition_hold) {
    health.problems.push_back({"address shared", Severity::error, std::string(address_shared)});
  }
  judge_conditions(vitals, health, now);
  std::ranges::copy(health.link.problems, std::back_inserter(health.problems));
  judge_clock(vitals, health, now);
  judge_imu(vitals, health);
  frames_.look(vitals, health.problems, now);
  // An error that has been found already is the better explanation.
  if (!std::ranges::contains(health.problems, Severity::error, &Problem::severity)) {
    if (std::optional<Problem> problem = explain_silence(health, now, absence)) {
      health.problems.push_back(std::move(*problem));
    }
  }
  problem_log_.update(health.problems, health.subject, now);
  fault_summary_.update(history_.back().counts, health.subject, now);
  previous_ = history_.back();
}

void SensorMonitor::judge_flow(SensorHealth& health, Nanos now) {
  const auto grown = [&](Count count) { return growth(previous_, history_.back(), count); };
  if (grown(Count::frames) > 0) {
    last_frame_ = now;
    is_blind_ = is_nearly_all_empty(grown(Count::points), grown(Count::returns));
  }
  const bool streaming = now - last_frame_ < silent_after;
  health.state = streaming ? SensorState::streaming : health.link.state;

  if (streaming && !was_streaming_ && now - streaming_logged_ > 10s) {
    log(Severity::info, health.subject, "streaming");
    streaming_logged_ = now;
  }
  was_streaming_ = streaming;
  if (streaming && is_blind_) {
    health.problems.push_back({"empty returns", Severity::warning,
                               "nearly all returns are empty; the window is covered, or nothing is "
                               "in range"});
  }
  last_in_state_[health.state] = now;
  first_look_ = first_look_.value_or(now);
}

/// For how long it has been in no other state.
Nanos SensorMonitor::time_in(std::initializer_list<SensorState> states, Nanos now) const {
  Nanos since = first_look_.value_or(now);
  for (const auto& [state, last] : last_in_state_) {
    since = std::ranges::contains(states, state) ? since : std::max(since, last);
  }
  return now - since;
}

std::optional<Problem> SensorMonitor::explain_silence(const SensorHealth& health, Nanos now,
                                                      const Absence& absence) const {
  using enum SensorState;
  switch (health.state) {
    case waiting:
    case connecting:
      return time_in({waiting, connecting}, now) < absent_after ? std::nullopt
                                                                : as_error("not found", absence());
    case waking:
      return time_in({connecting, waking}, now) < longest_waking
                 ? std::nullopt
                 : as_error("does not start",
                            "the unit answers, but does not begin to sample; check that its power "
                            "supply can start the motor, and that no other host is using it");
    case error:
      return as_error("unit in error",
                      "the unit is in an error state; power-cycle it if that lasts");
    case silent: {
      const Nanos lasted = time_in({silent}, now);
      return lasted > silent_after || health.link.answers_without_data
                 ? explain_no_frames(health, lasted)
                 : std::nullopt;
    }
    default:
      return std::nullopt;
  }
}

std::optional<Problem> SensorMonitor::explain_no_frames(const SensorHealth& health,
                                                        Nanos lasted) const {
  // Only what has come in the last second counts, since the points stopped before that.
  const Snapshot& before = history_[history_.size() - std::min<std::size_t>(history_.size(), 4)];
  if (const std::string rejects =
          describe_growth(history_.back().counts, before.counts, Count::too_short);
      !rejects.empty()) {
    return as_error("no data", "its datagrams arrive, but cannot be read: " + rejects);
  }
  if (growth(before, history_.back(), Count::imu_samples) > 0) {
    return as_error(
        "no data",
        "its IMU samples arrive, but no points do, so the network works; power-cycle the "
        "unit if that lasts");
  }
  if (health.link.answers_without_data) {
    return as_error("no data",
                    fmt::format("the unit answers commands, but no points arrive on UDP port {}; "
                                "let UDP from {} through the firewall",
                                health.link.data_port, health.address));
  }
  if (last_frame_ > -24h) {
    return Problem{"frames stopped", Severity::warning,
                   "frames have stopped; check the cable and the power"};
  }
  return lasted < absent_after
             ? std::nullopt
             : as_error("no data", "it gives no frames; check the cable and the power");
}

void SensorMonitor::judge_imu(const Vitals& vitals, SensorHealth& health) {
  // Twice, since the IMU is ahead of the points for a moment at any step of their clock.
  const Nanos skew = vitals.imu_skew;
  const bool is_skewed = skew != 0ns && health.state == SensorState::streaming;
  if (std::exchange(was_skewed_, is_skewed) && is_skewed) {
    health.problems.push_back(
        {"IMU clock off", Severity::warning,
         fmt::format("its IMU's stamps are {:+.3f} s off its points' clock, so their times are "
                     "corrected by their arrivals",
                     to_seconds(-skew))});
  }

  const Gravity gravity = vitals.gravity.get();
  if (!gravity.up) {
    return;
  }
  const Level level = level_of(*gravity.up, health.pose);
  if (gravity.is_current && health.rates.imu_samples > 0) {
    health.level = level;
  }
  if (level.off_deg > max_off_level_deg) {
    health.problems.push_back(
        {"pose disagrees", Severity::warning,
         fmt::format(
             "at rest, gravity is {:.0f} degrees off its pose; if the vehicle stands level, "
             "give the pose roll = {:.1f} and pitch = {:.1f}",
             level.off_deg, level.roll_deg, level.pitch_deg)});
  }
}

void SensorMonitor::judge_conditions(Vitals& vitals, SensorHealth& health, Nanos now) {
  const Driver* driver = health.link.driver ? health.link.driver : vitals.driver.load();
  const auto conditions = driver ? driver->conditions() : std::span<const Condition>();
  const std::uint32_t present =
      vitals.conditions_seen.exchange(0) | conditions_in(health.link.status, conditions) |
      (health.state == SensorState::streaming ? conditions_in(vitals.status, conditions) : 0);
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    std::optional<Nanos>& seen = condition_seen_[i];
    if ((present >> i & 1U) != 0) {
      seen = now;
    }
    if (!seen || now - *seen > condition_hold) {
      continue;
    }
    const Condition& condition = conditions[i];
    health.conditions.push_back(condition.name);
    if (condition.weight != Condition::Weight::note) {
      health.problems.push_back(
          {std::string(condition.name),
           condition.weight == Condition::Weight::error ? Severity::error : Severity::warning,
           std::string(condition.text)});
    }
  }
}

void SensorMonitor::judge_clock(const Vitals& vitals, SensorHealth& health, Nanos now) {
  const Snapshot logged{now, steps_logged_};
  const auto report_step = [&](Count count, const char* whose, Nanos size) {
    if (const std::uint64_t steps = growth(logged, history_.back(), count); steps > 0) {
      log(Severity::warning, health.subject,
          fmt::format("{} clock stepped by {:+.3f} s{}; a new epoch has begun", whose,
                      to_seconds(size),
                      steps > 1 ? fmt::format(", the last of {} steps", steps) : ""));
      steps_quiet_until_ = now + 10s;
      steps_logged_ = history_.back().counts;
    }
  };
  if (now >= steps_quiet_until_) {
    report_step(Count::sensor_clock_steps, "the sensor's", vitals.last_sensor_step);
    report_step(Count::host_clock_steps, "this host's", vitals.last_host_step);
  }

  if (health.state != SensorState::streaming) {
    return;
  }
  if (vitals.contradicts_model) {
    health.problems.push_back({"wrong model", Severity::warning, std::string(model_contradicted)});
  }
  const ClockReport clock = vitals.clock.get();
  if (clock.sync == LIDARD_SYNC_DISAGREES) {
    health.problems.push_back(
        {"clock disagrees", Severity::warning,
         fmt::format("its clock {} ({:+.4f} s); check that both follow one running master; host "
                     "times are estimated meanwhile",
                     describe(clock), to_seconds(clock.offset))});
  } else if (std::string words = describe(clock); words != logged_clock_) {
    log(Severity::info, health.subject, "its clock is " + words);
    logged_clock_ = std::move(words);
  }
}

}  // namespace lidard
