// Thirty days in simulated time, past the wrap of every counter.
#include <gtest/gtest.h>
#include <zlib.h>

#include "daemon/drivers/livox/gen1_session.hpp"
#include "daemon/drivers/livox/gen2_session.hpp"
#include "daemon/drivers/livox/hub_lidars.hpp"
#include "shm_protocol/ring_reader.hpp"
#include "tests/fuzz/audit.hpp"
#include "tests/stress/length.hpp"
#include "tests/stress/live.hpp"
#include "tests/stress/numbered.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/traffic.hpp"

namespace lidard::test {
namespace {

constexpr Nanos month = 30 * 24h;

/// Polls when asked to and answers each request at once. The requests' 16-bit numbers wrap every
/// 15 hours or sooner.
template <class Host, class Answer>
void keep_up(Host& host, const Answer& answer) {
  std::uint32_t last = 0;
  int wraps = 0;
  for (Nanos now = 1h; now < short_or_long<Nanos>(17h, month);
       now = std::max(now, host.next_poll())) {
    const auto output = host.poll(now);
    ASSERT_TRUE(output.warnings.empty());
    for (auto frame : output.frames) {
      wraps += frame.sequence + 60'000U < std::exchange(last, frame.sequence) ? 1 : 0;
      answer(frame, now);
      host.received(frame, now);
    }
    ASSERT_FALSE(testing::Test::HasFailure());
  }
  EXPECT_GE(wraps, short_or_long(1, 48));
}

TEST(Month, AGen1SessionOutlastsItsRequestNumbers) {
  gen1::Session session(&model_named("Avia"), {}, {1, 2, 3});
  session.announced({}, 1h);
  keep_up(session, [&](gen1::ControlFrame& frame, Nanos now) {
    ASSERT_TRUE(now == 1h || session.state() == gen1::Session::State::sampling);
    session.data_arrived(now);
    frame = {gen1::FrameType::ack, frame.sequence, frame.command, {0, 1, 0, 0, 0, 0, 0}};
  });
}

TEST(Month, AHubsRollOutlastsItsRequestNumbers) {
  gen1::HubLidars roll;
  roll.connected(1h);
  keep_up(roll, [&](gen1::ControlFrame& frame, Nanos now) {
    ASSERT_EQ(now % 500ms, 0ns) << "a request was repeated";
    frame = {gen1::FrameType::ack, frame.sequence, frame.command, {0, 0}};
  });
}

TEST(Month, AGen2SessionOutlastsItsRequestNumbers) {
  gen2::Session session(&model_named("Mid-360"), {}, {}, {1, 2, 3});
  session.discovered(1h);
  keep_up(session, [&](gen2::ControlFrame& frame, Nanos now) {
    ASSERT_TRUE(now == 1h || session.state() == gen2::Session::State::sampling);
    session.data_arrived(now);
    frame = {frame.sequence, frame.command, true, true, {0, 1, 0}};
    gen2::append_keys(frame.payload, {{gen2::Key::state, {1}}});
  });
}

/// The long form has more than 2^32 datagrams. Their own counter wraps every 26 s.
TEST(Month, AtTheRealRateEachLossIsCountedAndHostTimeStaysRight) {
  constexpr Nanos utc_at_zero = 1'800'000'000s;
  constexpr std::uint64_t loses_each = 9973;
  const auto host_time = [](Nanos stamp) { return stamp + stamp / 20'000; };  // 50 ppm.
  const std::uint64_t count = short_or_long<Nanos>(is_sanitized ? 1min : 10min, month) / 400us;
  Audit audit({{}, Sources(1)});
  audit.drain_interval = 40ms;
  Nanos worst_error{};
  std::uint64_t misplaced = 0;
  audit.inspect = [&](const FrameView& frame) {
    const lidard_frame_header& header = frame.header();
    const Nanos error =
        Nanos(header.start_host_ns) - utc_at_zero - host_time(Nanos(header.start_sensor_ns));
    worst_error = std::max(worst_error, std::chrono::abs(error));
    misplaced += header.epoch != 0 || header.datagrams + header.lost_datagrams > 251 ? 1 : 0;
  };
  std::optional<Footprint> early;
  Bytes bytes = numbered(Generation::second, 1000, 0s, 0);
  for (std::uint64_t index = 0; index < count; ++index) {
    const Nanos stamp = index * 400us;
    if (index == count / 10) {
      early.emplace(::getpid());
    }
    const auto counter = static_cast<std::uint16_t>(index);
    std::memcpy(&bytes[offsetof(gen2::DataHeader, stamp)], &stamp, sizeof(stamp));
    std::memcpy(&bytes[offsetof(gen2::DataHeader, counter)], &counter, sizeof(counter));
    if (const Nanos arrival = host_time(stamp + 400us) + index % 7 * 30us;
        index % loses_each != 100) {
      audit.push({.payload = bytes}, {arrival, utc_at_zero + arrival});
    }
  }
  audit.finish();
  expect_flat(*early, ::getpid(), 0.5);
  const std::uint64_t lost = (count - 101) / loses_each + 1;
  EXPECT_EQ(audit.count(Count::lost), lost);
  EXPECT_EQ(audit.count(Count::points), count - lost);
  EXPECT_EQ(audit.count(Count::frames), count / 250);
  EXPECT_EQ(misplaced, 0);
  EXPECT_LT(worst_error, 150us);  // The drift is unknown for the first 2 s, which is 100 µs.
}

/// Times on the device have 32 bits, and floats lose digits as they grow.
TEST(Month, TheSameDataGivesTheSameFramesWithEveryStageOnAnyDay) {
  const Traffic traffic = simulate({.optics = {.turn_deg_s = 30}}, 45ms);
  Audit audit({{.period = 10ms,
                .window = 25ms,
                .deskew = true,
                .scan = PlanarScan{},
                .voxel = VoxelGrid{0.1},
                .datagram_reflectivity = true,
                .mesh = MeshCut{},
                .camera = Camera{.lens = {{32, 18}, 22, 22, 16, 9}}},
               Sources(1)});
  const auto step = short_or_long<Nanos>(72h, 1h);
  std::vector<uLong> sums(month / step + 1);
  audit.inspect = [&](const FrameView& frame) {
    uLong& sum = sums.at(Nanos(frame.header().start_sensor_ns) / step);
    for (const lidard_section& section : frame.sections()) {
      sum = ::crc32_z(sum, frame.raw().data + section.offset, section.bytes);
    }
  };
  for (Nanos shift{}; shift <= month; shift += step) {
    for (Sent sent : traffic) {
      sent.set_stamp(sent.stamp() + shift);
      audit.push({.payload = sent.bytes}, {sent.time + shift, sent.time + shift});
    }
  }
  audit.finish();
  sums.erase(
      sums.begin());  // Until the cadence is known, frames close later, with more of the gyro.
  EXPECT_NE(sums.front(), 0);
  EXPECT_EQ(sums, std::vector(sums.size(), sums.front()));
  EXPECT_EQ(audit.count(Count::sensor_clock_steps), 0);
}

/// An Avia 2's datagrams are numbered on from scan to scan, in 32 bits: for 14 days.
TEST(Month, APauseIsNoLossWhereTheDatagramsNumbersWrap) {
  EXPECT_EQ(Cadence().missing({0ms, 300us, UINT32_MAX}, {5ms, 300us, 0}), 0);
  EXPECT_EQ(Cadence().missing({0ms, 300us, UINT32_MAX}, {5ms, 300us, 2}), 2);
}

/// An IMU's ring gets there after 248 days.
TEST(Month, AReaderIsWokenWhereTheFutexWraps) {
  const Sandbox sandbox;
  Outline outline = plan_frame(point_sections, 0);
  RingWriter ring({.instance = sandbox.instance(),
                   .stream = "s",
                   .slot_count = 2,
                   .frame_bytes = outline.frame_size()});
  auto* header = reinterpret_cast<RingHeader*>(ring.slot(0).data() - page_bytes);
  header->wake = UINT32_MAX;
  const auto reader = RingReader::open(sandbox.instance(), "s", {});
  const std::uint32_t seen = reader->wake_count();
  ring.publish(outline);
  EXPECT_EQ(reader->wake_count(), 0);
  EXPECT_TRUE(reader->sleep(seen, 24h));
}

}  // namespace
}  // namespace lidard::test
