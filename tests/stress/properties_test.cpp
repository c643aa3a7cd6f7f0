// Numbered datagrams under random faults. An Audit adds the checks that hold for any input.
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "tests/fuzz/audit.hpp"
#include "tests/stress/length.hpp"
#include "tests/stress/numbered.hpp"

namespace lidard::test {
namespace {

constexpr int datagrams_each = 1500;
constexpr int clean_at_each_end = 30;

/// One to three sensors' datagrams on their way into a stream.
class Trial {
 public:
  /// A mild one has only loss, duplication, and disorder within the grace time.
  Trial(int seed, bool is_mild) : random_(seed), is_mild_(is_mild) {
    const Nanos period = std::array<Nanos, 3>{10ms, 33'333'333ns, 100ms}.at(random_() % 3);
    plan_ = {{.period = period, .window = period},
             Sources(is_mild || happens(0.5) ? 1 : 2 + random_() % 2)};
    for (std::size_t sensor = 0; sensor < plan_.sources.size(); ++sensor) {
      send(static_cast<std::uint8_t>(sensor));
    }
  }

  void run() {
    Audit audit(plan_);
    audit.inspect = [this](const FrameView& frame) { take(frame); };
    Nanos utc_offset = 1'800'000'000s;
    for (const auto& [time, each] : in_flight_) {
      utc_offset += !is_mild_ && happens(0.0005) ? any_step() : 0ns;
      audit.push({{{{10, 0, 0, each.sensor}}}, {}, each.bytes}, {time, time + utc_offset});
    }
    audit.finish();
    ASSERT_EQ(framed_, audit.count(Count::datagrams));
    for (const auto& [number, fate] : fates_) {
      // A copy that comes after its epoch has ended cannot be recognised.
      ASSERT_LE(fate.frames, audit.count(Count::sensor_clock_steps) > 0 ? fate.copies : 1)
          << number;
      ASSERT_TRUE(!is_mild_ || fate.frames == 1) << number;
    }
    if (is_mild_) {
      ASSERT_EQ(audit.count(Count::lost), datagrams_each - fates_.size());
      ASSERT_EQ(audit.count(Count::duplicate), in_flight_.size() - fates_.size());
    }
  }

 private:
  struct Flying {
    std::uint8_t sensor;
    Bytes bytes;
  };
  struct Fate {
    Nanos stamp;
    int copies = 0, frames = 0;
  };

  bool happens(double share) { return std::bernoulli_distribution(share)(random_); }
  /// Evenly over the orders of magnitude.
  double spread(double low, double high) {
    return low * std::pow(high / low, std::uniform_real_distribution()(random_));
  }
  Nanos any_step() {
    const int sign = happens(0.5) ? 1 : -1;
    return from_seconds(spread(1e-6, 1e3)) * sign;
  }

  void send(std::uint8_t sensor) {
    const auto generation = static_cast<Generation>(random_() % 2);
    const double loss = spread(1e-4, 0.3);
    const double copies = spread(1e-4, 0.3);
    const double disorder = spread(1e-4, 0.5);
    const double max_delay_s = is_mild_ ? 0.008 : spread(1e-3, 0.7);
    const double steps = is_mild_ ? 0 : spread(1e-4, 0.01);
    Nanos clock = 1000h + Nanos(random_());
    int silent_for = 0;
    for (int index = 0; index < datagrams_each; ++index) {
      clock += happens(steps) ? any_step() : 0ns;
      silent_for = happens(0.002) ? static_cast<int>(spread(2, 400)) : silent_for - 1;
      const auto arrival = [&](bool may_be_late) {
        const bool is_late = may_be_late && happens(disorder);
        return 1h + index * 400us + (is_late ? from_seconds(spread(1e-4, max_delay_s)) : 0ns);
      };
      for (bool sends = !is_mild_ && index % 12 == 0; sends; sends = happens(copies)) {
        in_flight_.insert({arrival(true), {sensor, imu_sample(clock + index * 400us)}});
      }
      const bool is_spared =
          index < clean_at_each_end || index >= datagrams_each - clean_at_each_end;
      if (!is_spared && (silent_for > 0 || happens(loss))) {
        continue;
      }
      const int number = 1 + sensor * datagrams_each + index;
      Fate& fate = fates_[number] = {clock + index * 400us};
      do {
        in_flight_.insert(
            {arrival(!is_spared), {sensor, numbered(generation, number, fate.stamp, index)}});
      } while (++fate.copies < 3 && !is_spared && happens(copies));
    }
  }

  void take(const FrameView& frame) {
    const auto offsets = frame.time_offsets_ns();
    ASSERT_EQ(frame.header().points, frame.header().datagrams);
    ASSERT_TRUE(std::ranges::is_sorted(offsets));
    if ((frame.header().flags & LIDARD_FRAME_NEW_EPOCH) != 0) {
      newest_ = Nanos::min();
    }
    for (std::size_t i = 0; i < offsets.size(); ++i, ++framed_) {
      Fate& fate = fates_.at(static_cast<int>(std::lround(frame.points()[i].x * 1000)));
      ++fate.frames;
      if (plan_.sources.size() == 1) {
        ASSERT_EQ(Nanos(frame.header().start_sensor_ns + offsets[i]), fate.stamp);
        ASSERT_GT(fate.stamp, std::exchange(newest_, fate.stamp));
      }
    }
  }

  std::mt19937 random_;
  bool is_mild_;
  StreamPlan plan_;
  std::multimap<Nanos, Flying> in_flight_;
  std::map<int, Fate> fates_;
  std::uint64_t framed_ = 0;
  Nanos newest_{};
};

void run_trials(bool is_mild) {
  for (int seed = 0;
       seed < short_or_long(is_sanitized ? 60 : 500, 30'000) && !testing::Test::HasFailure();
       ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    ASSERT_NO_THROW(Trial(seed, is_mild).run());
  }
}

TEST(Properties, UnderMildFaultsEveryDatagramIsInOneFrameAndEachLossIsCounted) { run_trials(true); }

TEST(Properties, UnderAnyFaultsADatagramIsInOneFrameOrCounterAndTimeNeverRunsBack) {
  run_trials(false);
}

}  // namespace
}  // namespace lidard::test
