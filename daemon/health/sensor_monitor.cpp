#include "daemon/health/sensor_monitor.hpp"

#include <fmt/core.h>

#include <utility>

namespace lidard {
namespace {

constexpr Nanos silent_after = 1s;
constexpr Nanos condition_hold = 2s;  // Real status bits toggle within 100 ms.
constexpr double blind_share = 0.02;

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

void SensorMonitor::look(Vitals& vitals, SensorHealth& health, Nanos now) {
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
  frames_.look(vitals, health.problems, now);
  problem_log_.update(health.problems, health.subject, now);
  fault_summary_.update(history_.back().counts, health.subject, now);
  previous_ = history_.back();
}

void SensorMonitor::judge_flow(SensorHealth& health, Nanos now) {
  const auto grown = [&](Count count) { return growth(previous_, history_.back(), count); };
  if (grown(Count::frames) > 0) {
    last_frame_ = now;
    is_blind_ = static_cast<double>(grown(Count::points)) <
                blind_share * static_cast<double>(grown(Count::returns));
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
  } else if (!streaming && health.link.answers_without_data) {
    health.problems.push_back(
        {"no data", Severity::error,
         fmt::format("the unit answers commands, but no points arrive on UDP port {}; let UDP from "
                     "{} through the firewall",
                     health.link.data_port, health.address)});
  } else if (health.state == SensorState::silent && last_frame_ > -24h &&
             now - last_frame_ > 2 * silent_after) {
    health.problems.push_back({"frames stopped", Severity::warning,
                               "frames have stopped; check the cable and the power"});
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
