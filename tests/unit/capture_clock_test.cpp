// The steady clock that a capture gets.
#include <gmock/gmock.h>

#include "daemon/capture/capture.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/traffic.hpp"

namespace lidard::test {
namespace {

class CaptureTimes : public testing::Test {
 protected:
  std::vector<CaptureClock::Moment> moments() const {
    write_traffic(sandbox.path("in.pcap"), traffic);
    Capture capture({sandbox.path("in.pcap")});
    std::vector<CaptureClock::Moment> all;
    while (const auto record = capture.next()) {
      all.push_back(*record);
    }
    return all;
  }

  static constexpr std::size_t middle = 1000;
  static constexpr Nanos step = 400us;
  Sandbox sandbox;
  Traffic traffic = exact_traffic(2, 3000);
};

TEST_F(CaptureTimes, AStepOfTheHostsClockMovesOnlyUtc) {
  const Traffic original = traffic;
  for (const Nanos size : std::vector<Nanos>{8ms, -8ms, 300ms, -300ms, 3s, -1h, 24h}) {
    traffic = original;
    for (Sent& sent : std::span(traffic).subspan(middle)) {
      sent.time += size;
    }
    const auto all = moments();
    EXPECT_EQ(all[middle].arrival.utc - all[middle - 1].arrival.utc, size + step);
    EXPECT_EQ(all.back().arrival.steady, original.back().time - original.front().time);
    EXPECT_EQ(all.back().settled, all.back().arrival.steady);
    EXPECT_FALSE(all[middle].follows_break);
  }
}

TEST_F(CaptureTimes, AnOutageIsAPauseInWhichDeadlinesPass) {
  traffic.erase(traffic.begin() + middle, traffic.begin() + 2 * middle);
  const auto all = moments();
  EXPECT_EQ(all[middle].arrival.steady - all[middle - 1].arrival.steady, 400ms + step);
  EXPECT_EQ(all[middle].settled, all[middle].arrival.steady);
  EXPECT_EQ(all.back().arrival.utc_offset(), all.front().arrival.utc_offset());
}

TEST_F(CaptureTimes, AStallOfTheCapturingHostIsNoStepAndPassesNoDeadline) {
  for (Sent& sent : std::span(traffic).subspan(middle)) {
    sent.time = std::max(sent.time, traffic[middle - 1].time + 200ms);
  }
  const auto all = moments();
  EXPECT_EQ(all[middle].arrival.steady - all[middle - 1].arrival.steady, 200ms);
  EXPECT_EQ(all[middle].settled - all[middle - 1].settled, step);
  EXPECT_EQ(all.back().arrival.utc_offset(), all.front().arrival.utc_offset());
}

TEST_F(CaptureTimes, WhereTheStampsJumpTooThereIsABreakWithNoWait) {
  const Traffic original = traffic;
  for (const Nanos size : {-10s, 10s}) {
    traffic = original;
    for (Sent& sent : std::span(traffic).subspan(middle)) {
      sent.time += size;
      sent.set_stamp(sent.stamp() + size);
    }
    const auto all = moments();
    EXPECT_EQ(std::ranges::count(all, true, &CaptureClock::Moment::follows_break), 1);
    EXPECT_TRUE(all[middle].follows_break);
    EXPECT_EQ(all[middle].arrival.steady - all[middle - 1].arrival.steady, 1ms);
  }
}

}  // namespace
}  // namespace lidard::test
