// Damaged data over UDP to a running daemon.
#include <gmock/gmock.h>

#include <thread>

#include "tests/support/cloud.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

using Header = lidard_frame_header;
using testing::ElementsAre;
using testing::HasSubstr;

class LiveData : public testing::TestWithParam<std::string> {
 protected:
  void start(const std::string& config = "") {
    daemon = sandbox.start_listener(config, {"--device", GetParam()});
  }

  void send(const Traffic& traffic, int host = 2) const {
    send_traffic(traffic, sandbox.address(host), sandbox.data_port());
  }

  std::string final_log() const {
    EXPECT_EQ(daemon->terminate(), 0) << daemon->err();
    return daemon->err();
  }

  Sandbox sandbox;
  Reader reader{"", sandbox.instance()};
  std::unique_ptr<Process> daemon;
};

INSTANTIATE_TEST_SUITE_P(On, LiveData, testing::ValuesIn(device_names()),
                         [](const auto& each) { return each.param; });

TEST_P(LiveData, LostReorderedAndRepeatedDatagramsAreAccountedFor) {
  start();
  Traffic kept = exact_traffic(2, 750);
  kept.erase(kept.begin() + 499);
  kept.erase(kept.begin() + 300, kept.begin() + 307);
  Traffic sent = kept;
  std::swap(sent[100].bytes, sent[104].bytes);
  sent.insert(sent.begin() + 200, sent[199]);
  send(sent);
  const Clouds frames = read_clouds(reader, 3);
  EXPECT_EQ(difference(joined(frames), decode_plainly(kept)), "");
  EXPECT_THAT(each(frames, &Header::datagrams), ElementsAre(250, 242, 250));
  EXPECT_THAT(each(frames, &Header::lost_datagrams), ElementsAre(0, 8, 0));
  EXPECT_THAT(final_log(), HasSubstr("lost=8 duplicate=1"));
}

TEST_P(LiveData, TheFrameBeforeAGapComesWithoutMoreData) {
  start();
  const Nanos began = steady_now();
  send(exact_traffic(2, 400));
  EXPECT_THAT(each(read_clouds(reader, 2), &Header::datagrams), ElementsAre(250, 150));
  std::this_thread::sleep_for(began + 3300ms - steady_now());
  Frame frame;
  EXPECT_EQ(reader.read(frame, 0s), Status::timeout);
  send(exact_traffic(2, 500, 23200ms));
  const Clouds after = read_clouds(reader, 2);
  EXPECT_THAT(each(after, &Header::datagrams), ElementsAre(250, 250));
  EXPECT_THAT(each(after, &Header::lost_datagrams), ElementsAre(7600, 0));
}

TEST_P(LiveData, NoPointLandsOnTheMount) {
  start("[[sensor]]\nname = 'front'\npose = { x = 1.2, z = 1.6 }");
  const Traffic traffic = exact_traffic(2, 250, 20s, {.empty_share = 0.4});
  send(traffic);
  Points expected = decode_plainly(traffic);
  for (Point& point : expected) {
    point.x += 1.2;
    point.z += 1.6;
  }
  EXPECT_EQ(difference(joined(read_clouds(reader, 1)), expected), "");
  EXPECT_EQ(reader.stream(), "front");
}

TEST_P(LiveData, TheReturnModeMayChangeInMidFrame) {
  start();
  Traffic traffic = exact_traffic(2, 125);
  for (Sent sent : exact_traffic(8, 400, 20050ms)) {
    sent.time = 50ms + sent.time * 2;
    traffic.push_back(sent);
  }
  send(traffic);
  EXPECT_EQ(difference(joined(read_clouds(reader, 1)), decode_plainly(traffic)), "");
}

TEST_P(LiveData, StrangersAndMalformedDatagramsAreDroppedAndCounted) {
  start("[[sensor]]\naddress = '" + to_string(sandbox.address(2)) + "'");
  const Traffic clean = exact_traffic(2, 250);
  Traffic dirty = clean;
  Bytes other_version = clean[0].bytes;
  other_version[0] = 6;
  Bytes other_type = clean[0].bytes;
  other_type[9] = 77;
  Bytes too_long = clean[0].bytes;
  too_long.resize(9000);
  for (const Bytes& bytes : {Bytes(), Bytes(17), other_version, other_type, too_long}) {
    dirty.insert(dirty.begin() + 100, {clean[100].time, bytes});
  }
  send(exact_traffic(2, 30), 3);
  send(dirty);
  EXPECT_EQ(difference(joined(read_clouds(reader, 1)), decode_plainly(clean)), "");
  EXPECT_THAT(final_log(), testing::AllOf(HasSubstr("too_short=2 unknown_version=1 unknown_type=1 "
                                                    "wrong_length=1"),
                                          HasSubstr("other traffic: in total stranger=30")));
}

TEST_P(LiveData, AGen2UnitsPointsAndImuSamplesMayComeToTwoPorts) {
  const Endpoint imu_port{sandbox.address(1), 56401};
  daemon = sandbox.start_listener("[[sensor]]\nname = 'top'\nmodel = 'mid-360'",
                                  {"--device", GetParam(), "--listen-imu", to_string(imu_port)});
  Reader imu("top.imu", sandbox.instance());
  Frame frame;
  ASSERT_EQ(imu.read(frame, 0s), Status::timeout);
  Traffic points = simulate({.model = &model_named("Mid-360")}, 190ms);
  Traffic samples = points;
  std::erase_if(points, [](const Sent& sent) { return sent.bytes[10] == 0; });
  std::erase_if(samples, [](const Sent& sent) { return sent.bytes[10] != 0; });
  const std::jthread other([&] { send_traffic(samples, sandbox.address(2), imu_port); });
  send(points);
  EXPECT_EQ(difference(joined(read_clouds(reader, 2)), decode_gen2_plainly(points, 4)), "");
  EXPECT_EQ(read_clouds(imu, samples.size()).size(), samples.size());
  EXPECT_GT(samples.size(), 35);
}

TEST_P(LiveData, ImuSamplesThatNobodyReadsStillDeskewAndArePublished) {
  daemon =
      sandbox.start_daemon("[[sensor]]\nname = 'front'\n[[stream]]\nname = 'level'\ndeskew = true",
                           {"--device", GetParam()});
  const auto unit = sandbox.start_sim(2);
  Reader level("level", sandbox.instance());
  Frame frame;
  for (int deskewed = 0, frames = 0; deskewed < 3; ++frames) {
    ASSERT_TRUE(level.read(frame, 30s) == Status::ok && frames < 100);
    deskewed = (frame.header().flags & LIDARD_FRAME_DESKEWED) != 0 ? deskewed + 1 : 0;
  }
  Reader imu("front.imu", sandbox.instance());
  const Clouds samples = read_clouds(imu, 40);
  ASSERT_EQ(samples.size(), 40);
  EXPECT_GE(samples.front().header.sequence, 50);
  const Nanos span(samples.back().header.start_sensor_ns - samples.front().header.start_sensor_ns);
  EXPECT_NEAR(to_seconds(span), 39 * 0.005, 0.002);
}

TEST_P(LiveData, TwoSendersOnOnePortGetAStreamEach) {
  start();
  const Traffic avia = exact_traffic(2, 250);
  const Traffic mid40 = exact_traffic(0, 100);
  Reader first(to_string(sandbox.address(2)), sandbox.instance());
  Reader second(to_string(sandbox.address(3)), sandbox.instance());
  const std::jthread other([&] { send(mid40, 3); });
  send(avia);
  EXPECT_EQ(difference(joined(read_clouds(first, 1)), decode_plainly(avia)), "");
  EXPECT_EQ(difference(joined(read_clouds(second, 1)), decode_plainly(mid40, 10'000, 1)), "");
}

}  // namespace
}  // namespace lidard::test
