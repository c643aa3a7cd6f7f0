// What the core must do for sensors that are unlike any of Livox's.
#include <gmock/gmock.h>

#include "daemon/capture/capture.hpp"
#include "daemon/capture/recorder.hpp"
#include "daemon/net/receiver.hpp"
#include "daemon/pipeline/direct_pipeline.hpp"
#include "tests/support/stage_test.hpp"

namespace lidard::test {
namespace {

constexpr std::uint32_t rows_each = 32;
constexpr std::uint32_t row_bytes = 128 * 14;
constexpr SensorLimits wide_sensor{.datagrams_per_s = 1750,
                                   .returns_per_s = 1750 * rows_each * 128,
                                   .rows = rows_each,
                                   .returns = rows_each * 128,
                                   .sample_bytes = rows_each * row_bytes};

/// 57 kB of rows that the Livox kernel can read. Each return's x counts the returns before it.
Datagram wide_datagram(Bytes& storage, std::int32_t number) {
  storage.clear();
  for (std::int32_t record = 0; std::cmp_less(record, wide_sensor.returns); ++record) {
    append(storage, number * std::int32_t{wide_sensor.returns} + record, 1000, 0, std::uint16_t{7});
  }
  return {.samples = storage,
          .stamp = number * 600us,
          .decoding = decoding_of(Generation::first),
          .row = {.encoding = kernel::encoding_cartesian_tagged,
                  .records = 128,
                  .returns = 1,
                  .lines = 1},
          .rows = rows_each,
          .row_bytes = row_bytes,
          .duration = 600us};
}

class ManyRows : public StageTest {};

INSTANTIATE_TEST_SUITE_P(On, ManyRows, testing::ValuesIn(device_names()), StageTest::device_of);

TEST_P(ManyRows, OrderAndLossAreCountedByDatagramAtSevenMillionReturnsASecond) {
  const Model model{"wide", wide_sensor};
  for (const Recipe& recipe : {Recipe{}, Recipe{.deskew = true, .datagram_reflectivity = true}}) {
    Compute compute(choose_device(GetParam()).device, Compute::Threading::none);
    const StreamPlan plan{recipe, {{.model = &model}}};
    Clouds frames;
    const auto sink = std::make_shared<CallingSink>(
        plan.frame_bytes(), [&](const FrameView& frame) { frames.push_back(to_cloud(frame)); });
    const auto vitals = std::make_shared<StreamVitals>();
    const std::shared_ptr<FeedOutput> input = Stream::make({plan, compute, sink, vitals})->input(0);
    Assembler assembler(input->rules(), input->pool(), *vitals,
                        [&](BatchPool::Handle batch) { input->frame(std::move(batch)); });

    std::vector<std::int32_t> order(166);
    std::ranges::iota(order, 0);
    std::swap(order[20], order[23]);
    order.erase(order.begin() + 100);
    Bytes storage;
    for (const std::int32_t number : order) {
      assembler.push(wide_datagram(storage, number), 0ns);
    }
    assembler.end_epoch();

    ASSERT_EQ(frames.size(), 1);
    const Cloud& frame = frames.front();
    EXPECT_EQ(frame.header.datagrams, 165);
    EXPECT_EQ(frame.header.lost_datagrams, 1);
    ASSERT_EQ(frame.points.size(), 165 * wide_sensor.returns);
    for (std::size_t i = 0; i < frame.points.size(); ++i) {
      const std::size_t count = i + (i / wide_sensor.returns >= 100 ? wide_sensor.returns : 0);
      ASSERT_EQ(std::lround(frame.points[i].x * 1000), count);
    }
    if (recipe.datagram_reflectivity) {
      EXPECT_EQ(frame.sections.at("datagram_reflectivity"), std::vector<double>(165, 7));
    }
  }
}

TEST(LongDatagrams, ComeWholeThroughTheSocketAndTheRecorder) {
  const Sandbox sandbox;
  Bytes sent(max_udp_payload_bytes);
  std::ranges::generate(sent,
                        [n = 0]() mutable { return static_cast<std::uint8_t>(9 + n++ % 241); });
  RecordingTotals totals;
  {
    Recorder recorder(totals, false);
    recorder.prepare();
    recorder.follow({sandbox.path("long.pcap")});
    const auto vitals = std::make_shared<Vitals>();
    Senders senders(vitals, nullptr,
                    [&](const UdpPacket& packet, Nanos utc) { recorder.push(packet, utc); });
    senders.set_feeds({{{sandbox.address(2)}, std::make_shared<SensorFeed>(Wiring{}, vitals)}});
    DataSocket socket(sandbox.data_port());
    const UdpSocket sensor({sandbox.address(2)});
    ASSERT_TRUE(sensor.send(sent, sandbox.data_port()) &&
                sensor.send(ByteSpan(sent).first(5), sandbox.data_port()));
    ReceiveBuffers buffers;
    EXPECT_EQ(socket.drain(buffers, {steady_now(), utc_now()}, senders).datagrams, 2);
  }
  Capture capture({sandbox.path("long.pcap")});
  EXPECT_TRUE(std::ranges::equal(capture.next()->packet.payload, sent));
  EXPECT_EQ(capture.next()->packet.payload.size(), 5);
}

TEST(Sections, AFrameMayHaveMoreThan32) {
  const Sandbox sandbox;
  std::vector<std::string> names;
  std::vector<SectionKind> kinds;
  names.reserve(LIDARD_MAX_SECTIONS);
  while (names.size() < LIDARD_MAX_SECTIONS) {
    kinds.push_back({names.emplace_back(fmt::format("s{}", names.size())), LIDARD_UINT32, 1});
  }
  Outline outline = plan_frame(kinds, 1);
  RingWriter ring(
      {sandbox.instance(), "many", LIDARD_STREAM_POINTS, 0, 1s, 2, outline.frame_size()});
  put_packed(&ring.begin()[outline.table.at(63).offset], 77U);
  ring.publish(outline);
  Frame frame;
  ASSERT_EQ(Reader("many", sandbox.instance()).read(frame, 0s), Status::ok);
  EXPECT_THAT(frame.section<std::uint32_t>("s63"), testing::ElementsAre(77));
}

/// Records the IMU samples, and fails on request.
struct ImuProbe final : ImuOutput {
  void imu(const ImuReading& /*reading*/) override {
    if (must_fail.exchange(false)) {
      throw std::logic_error("broken output");
    }
    ++samples;
  }

  bool look_for_readers() override { return true; }

  std::atomic<bool> must_fail = false;
  std::atomic<int> samples = 0;
};

class Receiving : public testing::Test {
 protected:
  Receiving() {
    inlet->senders.set_feeds(
        {{{sandbox.address(2), 1, 1}, std::make_shared<SensorFeed>(Wiring{.imu = probe}, vitals)}});
    receiver.add(inlet);
  }

  void send_next(bool is_imu) {
    auto& place = is_imu ? next_imu : next_points;
    place = std::find_if(place, traffic.end(),
                         [&](const Sent& sent) { return sent.is_imu() == is_imu; });
    sensor.send(place++->bytes, is_imu ? inlet->imu->local() : inlet->data->local());
  }

  Sandbox sandbox;
  const Traffic traffic = simulate({}, 1s);
  Traffic::const_iterator next_imu = traffic.begin(), next_points = traffic.begin();
  UdpSocket sensor{{sandbox.address(2)}};
  std::shared_ptr<ImuProbe> probe = std::make_shared<ImuProbe>();
  std::shared_ptr<Vitals> vitals = std::make_shared<Vitals>();
  std::shared_ptr<Inlet> inlet = std::make_shared<Inlet>(
      std::make_shared<DataSocket>(Endpoint{sandbox.address(1)}),
      std::make_shared<DataSocket>(Endpoint{sandbox.address(1)}), Senders(vitals));
  Receiver receiver;
};

TEST_F(Receiving, AnImuSampleWithAReaderIsTakenWhilePointsStillWait) {
  bool has_overtaken = false;
  for (int round = 1; round <= 150 && !has_overtaken; ++round) {
    const Nanos sent_at = steady_now();
    send_next(false);
    send_next(true);
    ASSERT_TRUE(eventually([&] { return probe->samples == round; }));
    std::this_thread::sleep_for(2ms);  // A drain that took the sample would take the points next.
    has_overtaken = round > 10 && vitals->last_arrival.load() < sent_at - 100us;
  }
  EXPECT_TRUE(has_overtaken);
}

TEST_F(Receiving, AnExceptionIsReportedAndTheThreadGoesOn) {
  probe->must_fail = true;
  send_next(true);
  EXPECT_TRUE(
      eventually([&] { return receiver.failure().recent(steady_now()) == "broken output"; }));
  send_next(true);
  EXPECT_TRUE(eventually([&] { return probe->samples == 1; }));
}

}  // namespace

}  // namespace lidard::test
