#include <gmock/gmock.h>

#include <numeric>

#include "daemon/assembly/senders.hpp"
#include "tests/support/test_feed.hpp"

namespace lidard::test {
namespace {

using Header = lidard_frame_header;
using testing::ElementsAre;

void remove(Traffic& traffic, std::ptrdiff_t first, std::ptrdiff_t count = 1) {
  traffic.erase(traffic.begin() + first, traffic.begin() + first + count);
}

Traffic delayed(Traffic traffic, std::size_t index, Nanos delay) {
  traffic[index].time += delay;
  std::ranges::stable_sort(traffic, {}, &Sent::time);
  return traffic;
}

TEST(Assembly, AWholeFrameClosesWithItsLastDatagram) {
  // With exact stamps the next one falls right on the boundary; with real ones, anywhere.
  for (const Traffic& traffic : {exact_traffic(2, 1550), without_imu(simulate({}, 620ms))}) {
    TestFeed feed;
    feed.play(traffic);
    ASSERT_EQ(feed.frames().size(), 6);
    for (std::size_t i = 1; i < 5; ++i) {
      const Cloud& frame = feed.frames()[i];
      // When jitter could put the next stamp on either side, only that datagram can tell.
      const Nanos margin = Nanos(feed.frames()[i + 1].header.start_sensor_ns) % 100ms;
      const Nanos wait = margin > 0ns && margin < 6us ? 401us : 0us;
      EXPECT_LE(
          feed.closing_times()[i] - (Nanos(frame.header.received_host_ns) - TestFeed::utc_at_start),
          wait);
      EXPECT_EQ(frame.header.start_sensor_ns / 100'000'000, 200 + i);
      EXPECT_EQ(frame.header.flags, 0);
    }
  }
}

TEST(Assembly, TheSocketIsFollowedOnlyJustBeforeAFrameCloses) {
  TestFeed feed;
  std::vector<std::size_t> followed;
  const Traffic traffic = exact_traffic(2, 500);
  for (std::size_t i = 0; i < traffic.size(); ++i) {
    feed.wait_until(traffic[i].time - 1us);
    if (feed.wake().each_datagram) {
      followed.push_back(i);
    }
    feed.play({traffic[i]});
  }
  EXPECT_THAT(followed, ElementsAre(249, 499));
}

TEST(Assembly, ALateDatagramTakesItsPlace) {
  const Traffic clean = exact_traffic(2, 750);
  for (const auto& [index, delay] :
       {std::pair{0, 2ms}, {300, 50ms}, {250, 9ms}, {499, 9ms}, {498, 1ms}}) {
    TestFeed feed;
    EXPECT_EQ(
        difference(joined(feed.play_all(delayed(clean, index, delay))), decode_plainly(clean)), "");
    EXPECT_THAT(each(feed.frames(), &Header::datagrams), ElementsAre(250, 250, 250)) << index;
  }
}

TEST(Assembly, AfterTheGraceTimeADatagramCountsAsLate) {
  TestFeed feed;
  feed.play_all(delayed(exact_traffic(2, 750), 499, 12ms));
  EXPECT_THAT(each(feed.frames(), &Header::datagrams), ElementsAre(250, 249, 250));
  EXPECT_THAT(each(feed.frames(), &Header::lost_datagrams), ElementsAre(0, 1, 0));
  EXPECT_EQ(feed.count(Count::late), 1);
}

TEST(Assembly, AStampJustShortOfAClosedFramesEndIsNotLost) {
  Traffic traffic = exact_traffic(2, 750);
  traffic[500].set_stamp(traffic[500].stamp() - 3us);
  TestFeed feed;
  EXPECT_EQ(difference(joined(feed.play_all(traffic)), decode_plainly(traffic)), "");
  EXPECT_EQ(feed.count(Count::lost), 0);
}

TEST(Assembly, LossesAreCountedInTheirFrameWhichComesOnTime) {
  Traffic traffic = exact_traffic(2, 1000);
  remove(traffic, 750);     // The first of frame 3.
  remove(traffic, 497, 5);  // The last three of frame 1 and the first two of frame 2.
  remove(traffic, 300, 10);
  TestFeed feed;
  EXPECT_EQ(difference(joined(feed.play_all(traffic)), decode_plainly(traffic)), "");
  EXPECT_THAT(each(feed.frames(), &Header::lost_datagrams), ElementsAre(0, 13, 2, 1));
  EXPECT_THAT(each(feed.frames(), &Header::datagrams), ElementsAre(250, 237, 248, 249));
  EXPECT_LE(feed.closing_times()[1], 200ms + 11ms);
}

TEST(Assembly, ALongGapIsCountedExactlyAndMakesNoTinyFrames) {
  Traffic traffic = without_imu(simulate({}, 3800ms));
  const std::size_t gone = std::erase_if(
      traffic, [](const Sent& sent) { return sent.time > 450ms && sent.time < 3450ms; });
  TestFeed feed;
  feed.play_all(traffic);
  ASSERT_EQ(feed.frames().size(), 9);
  EXPECT_LE(feed.closing_times()[4], 511ms);
  EXPECT_THAT(each(feed.frames(), &Header::datagrams), testing::Each(testing::Gt(120)));
  EXPECT_THAT(each(feed.frames(), &Header::epoch), testing::Each(0));
  EXPECT_EQ(feed.frames()[4].header.flags, LIDARD_FRAME_PARTIAL);
  EXPECT_EQ(feed.frames()[5].header.flags, LIDARD_FRAME_PARTIAL);
  EXPECT_GT(gone, 7505);  // Nominal steps would make it 7500.
  EXPECT_EQ(total(feed.frames(), &Header::lost_datagrams), gone);
}

TEST(Assembly, UnderRandomFaultsEachDatagramIsInOneFrameOrOneCounter) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const LivoxModel& model = gen1::models[seed % 6];
    const Traffic traffic = without_imu(
        simulate({.model = &model,
                  .faults = {.loss = 0.1, .reorder = 0.2, .duplicate = 0.1, .jitter = 2ms},
                  .seed = seed},
                 450ms));
    Traffic distinct = traffic;
    std::ranges::sort(distinct, {}, &Sent::stamp);
    distinct.erase(std::ranges::unique(distinct, {}, &Sent::stamp).begin(), distinct.end());
    const Traffic clean = without_imu(simulate({.model = &model, .seed = seed}, 450ms));
    const auto sent_in_between = std::ranges::count_if(clean, [&](const Sent& sent) {
      return sent.stamp() >= distinct.front().stamp() && sent.stamp() <= distinct.back().stamp();
    });

    TestFeed feed;
    EXPECT_EQ(difference(joined(feed.play_all(traffic)),
                         decode_plainly(distinct, 1e9 / model.firings_per_s, model.lines)),
              "")
        << seed;
    EXPECT_EQ(feed.count(Count::duplicate), traffic.size() - distinct.size()) << seed;
    EXPECT_EQ(total(feed.frames(), &Header::lost_datagrams), sent_in_between - distinct.size())
        << seed;
  }
}

TEST(Assembly, OneCorruptStampCostsOnlyItsDatagram) {
  for (const Nanos error : {Nanos(1h), Nanos(-10s), Nanos(-1234us)}) {
    Traffic traffic = exact_traffic(2, 750);
    traffic[300].set_stamp(traffic[300].stamp() + error);
    TestFeed feed;
    EXPECT_THAT(each(feed.play_all(traffic), &Header::datagrams), ElementsAre(250, 249, 250));
    EXPECT_EQ(feed.count(Count::stray), 1);
  }
}

TEST(Assembly, AFloodCannotOverfillAFrame) {
  Traffic traffic = exact_traffic(7, 2000);
  for (std::size_t i = 0; i < traffic.size(); ++i) {
    traffic[i].time = 45us * i;
    traffic[i].set_stamp(20s + traffic[i].time);
  }
  TestFeed feed;
  EXPECT_EQ(total(feed.play_all(traffic), &Header::datagrams) + feed.count(Count::surplus), 2000);
  EXPECT_GT(feed.count(Count::surplus), 1000);
}

TEST(Timing, IsInferredForEveryModelAndReturnMode) {
  for (const LivoxModel& model : gen1::models) {
    for (const auto mode : {ReturnMode::first, ReturnMode::dual, ReturnMode::triple}) {
      if (returns_of(mode) <= model.max_returns) {
        Traffic traffic = without_imu(simulate({.model = &model, .return_mode = mode}, 30ms));
        for (std::ptrdiff_t i = 1; i < 9; ++i) {
          remove(traffic, i, i == 4 ? 0 : 1);  // Nearly every other one is lost at first.
        }
        TestFeed feed;
        EXPECT_EQ(difference(joined(feed.play_all(traffic)),
                             decode_plainly(traffic, 1e9 / model.firings_per_s, model.lines)),
                  "")
            << model.name << returns_of(mode);
      }
    }
  }
}

TEST(Timing, AMid40WithDualReturnFirmwareSharesTimesInPairs) {
  Traffic traffic = exact_traffic(0, 20, 20s, {.empty_share = 0});
  for (std::size_t i = 0; i < traffic.size(); ++i) {
    traffic[i].set_stamp(20s + 500us * i);
  }
  TestFeed feed({.sources = {{.model = &model_named("Mid-40")}}});
  const Points points = joined(feed.play_all(traffic));
  ASSERT_EQ(points.size(), 2000);
  for (std::size_t i = 0; i < points.size(); ++i) {
    ASSERT_EQ(points[i].time_ns, 20'000'000'000 + i / 2 * 10'000);
  }
}

TEST(Senders, ManyStrangersNeitherBecomeSensorsNorCrowdOneOut) {
  const auto counters = std::make_shared<Counters>();
  std::vector<Ipv4> admitted;
  Senders senders(counters, [&](const UnitFacts& unit) {
    const Ipv4 address = unit.sender.address;
    admitted.push_back(address);
    return nullptr;
  });
  const Traffic traffic = exact_traffic(2, 10);
  const Ipv4 sensor{{10, 0, 0, 1}};
  const Ipv4 repeater{{10, 0, 0, 2}};
  for (std::uint8_t i = 0; i < 10; ++i) {
    const Arrival arrival{traffic[i].time};
    senders.push({{sensor}, {}, traffic[i].bytes}, arrival);
    senders.push({{repeater}, {}, traffic[0].bytes}, arrival);
    senders.push({{repeater}, {}, Bytes(7)}, arrival);
    for (std::uint8_t j = 0; j < 30; ++j) {
      senders.push({{Ipv4{{10, 1, i, j}}}, {}, traffic[i].bytes}, arrival);
    }
  }
  senders.finish();
  EXPECT_THAT(admitted, ElementsAre(sensor));
  EXPECT_EQ((*counters)[Count::too_short], 10);
  EXPECT_EQ((*counters)[Count::stranger], 320);
}

TEST(Assembly, AStallThatOverflowsAQueueIsALossAndNoClockStep) {
  Traffic traffic = exact_traffic(2, 1500);
  for (std::size_t i = 250; i < 500; ++i) {
    traffic[i].time = traffic[999].time;
  }
  remove(traffic, 500, 500);
  TestFeed feed;
  EXPECT_EQ(total(feed.play_all(traffic), &Header::lost_datagrams), 500);
  EXPECT_THAT(each(feed.frames(), &Header::epoch), testing::Each(0));
}

TEST(Assembly, ABlockOfDuplicatesThatComesMuchLaterIsDropped) {
  const Traffic clean = exact_traffic(2, 750);
  Traffic traffic = clean;
  for (std::size_t i = 100; i < 200; ++i) {
    traffic.insert(traffic.begin() + 501, {clean[500].time, clean[299 - i].bytes});
  }
  TestFeed feed;
  EXPECT_EQ(difference(joined(feed.play_all(traffic)), decode_plainly(clean)), "");
  EXPECT_EQ(feed.count(Count::duplicate), 100);
}

}  // namespace
}  // namespace lidard::test
