#include <set>
#include <sstream>

#include "daemon/drivers/livox/gen1_data.hpp"
#include "daemon/drivers/livox/gen2_control.hpp"
#include "daemon/drivers/livox/gen2_data.hpp"
#include "tests/support/stage_test.hpp"

namespace lidard::test {
namespace {

using Gen2 = StageTest;
using testing::Each;

INSTANTIATE_TEST_SUITE_P(On, Gen2, testing::ValuesIn(device_names()), StageTest::device_of);

Bytes bytes_of_hex(const std::string& text) {
  Bytes bytes;
  std::istringstream digits(text);
  for (unsigned value = 0; digits >> std::hex >> value;) {
    bytes.push_back(static_cast<std::uint8_t>(value));
  }
  return bytes;
}

// Both CRCs have been checked with the vendor's routine.
const Bytes worked_imu = bytes_of_hex(
    "00 3C 00 00 00 01 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 B6 09 13 B5 00 CA 9A "
    "3B "
    "00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 80 3F");
const Bytes worked_points = bytes_of_hex(
    "00 40 00 32 00 02 00 05 00 00 01 00 00 00 00 00 00 00 00 00 00 00 00 00 5F E2 03 9F 00 CA 9A "
    "3B "
    "00 00 00 00 E8 03 00 00 30 F8 FF FF 2C 01 00 00 64 00 00 00 00 00 00 00 00 00 00 00 00 00 00 "
    "00");

TEST(Gen2Data, TheWorkedDatagramsAreReadAndWritten) {
  const auto imu = parse_datagram(worked_imu, {}).value();
  EXPECT_TRUE(imu.is_imu);
  EXPECT_EQ(imu.stamp, 1s);
  EXPECT_THAT(load<ImuSample>(imu.samples, 0).acceleration_g, testing::ElementsAre(0, 0, 1));
  EXPECT_EQ(gen2::encode_data({.stamp = 1'000'000'000}, imu.samples, true), worked_imu);

  const auto points = parse_datagram(worked_points, {}).value();
  EXPECT_EQ(points.row.firing_q8, 5000 * 256);
  EXPECT_EQ(
      gen2::encode_data({.interval = 50, .counter = 5, .data_type = 1, .stamp = 1'000'000'000},
                        points.samples, true),
      worked_points);
  EXPECT_EQ(difference(joined(TestFeed().play_all({{0s, worked_points}})),
                       {{1, -2, 0.3, 100, 1'000'000'000, 0, 0}}),
            "");
}

TEST(Gen2Control, OurFramesEqualTheWorkedOnes) {
  using gen2::Command;
  using gen2::Key;
  const auto to_host = [](std::uint16_t port) {
    return pack(Ipv4{{192, 168, 1, 5}}, static_cast<std::uint16_t>(port + 1), port);
  };
  const std::vector<std::pair<gen2::ControlFrame, std::string>> frames{
      {{1, Command::discovery},
       "AA 00 18 00 01 00 00 00 00 00 00 00 00 00 00 00 00 00 A9 1F 00 00 00 00"},
      {{1, Command::discovery, true, true,
        gen2::encode_identity({"47MDL000000012", 9, {{{192, 168, 1, 112}}, 56100}})},
       "AA 00 30 00 01 00 00 00 00 00 01 01 00 00 00 00 00 00 8A B7 6F 62 F8 3F 00 09 34 37 4D 44 "
       "4C 30 30 30 30 30 30 30 31 32 00 00 C0 A8 01 70 24 DB"},
      {{2, Command::read_keys, false, false, gen2::encode_read({Key::firmware_type})},
       "AA 00 1E 00 02 00 00 00 01 01 00 00 00 00 00 00 00 00 D7 D6 77 E3 E4 DD 01 00 00 00 10 80"},
      {{3, Command::write_keys, false, false,
        gen2::encode_keys({{Key::push_destination, to_host(56200)},
                           {Key::point_destination, to_host(56300)},
                           {Key::imu_destination, to_host(56400)}})},
       "AA 00 40 00 03 00 00 00 00 01 00 00 00 00 00 00 00 00 EF BC CA B5 02 B5 03 00 00 00 05 00 "
       "08 00 C0 A8 01 05 89 DB 88 DB 06 00 08 00 C0 A8 01 05 ED DB EC DB 07 00 08 00 C0 A8 01 05 "
       "51 DC 50 DC"},
      {{2, Command::read_keys, true, true, {0, 1, 0, 0x10, 0x80, 1, 0, 1}},
       "AA 00 20 00 02 00 00 00 01 01 01 01 00 00 00 00 00 00 45 9D C5 AF 29 38 00 01 00 10 80 01 "
       "00 01"},
      {{3, Command::write_keys, true, true, pack(gen2::accepted, Key{})},
       "AA 00 1B 00 03 00 00 00 00 01 01 01 00 00 00 00 00 00 B7 15 12 D9 41 FF 00 00 00"},
      {{4, Command::write_keys, false, false,
        gen2::encode_keys({{Key::target_state, pack(gen2::WorkState::sampling)}})},
       "AA 00 21 00 04 00 00 00 00 01 00 00 00 00 00 00 00 00 F1 AE 6F D5 E7 AD 01 00 00 00 1A 00 "
       "01 00 01"},
      {{5, Command::write_keys, false, false,
        gen2::encode_keys({{Key::target_state, pack(gen2::WorkState::idle)}})},
       "AA 00 21 00 05 00 00 00 00 01 00 00 00 00 00 00 00 00 90 D5 D5 84 EE 34 01 00 00 00 1A 00 "
       "01 00 02"},
      {{7, Command::reboot, false, false, pack(std::uint16_t{100})},
       "AA 00 1A 00 07 00 00 00 00 02 00 00 00 00 00 00 00 00 C0 92 5C BC 48 40 64 00"},
      {{6, Command::push, false, true,
        gen2::encode_keys({{Key::state, {1}}, {Key::temperature, pack(4250)}})},
       "AA 00 29 00 06 00 00 00 02 01 00 01 00 00 00 00 00 00 5D 2F 89 19 9D DC 02 00 00 00 06 80 "
       "01 00 01 07 80 04 00 9A 10 00 00"}};
  for (const auto& [frame, hex] : frames) {
    Bytes bytes = bytes_of_hex(hex);
    EXPECT_EQ(gen2::encode(frame), bytes);
    EXPECT_EQ(gen2::parse_control(bytes), frame);
    for (std::uint8_t& byte : bytes) {
      byte ^= 1;
      EXPECT_EQ(gen2::parse_control(bytes), std::nullopt);
      byte ^= 1;
    }
  }
}

TEST(Gen2Data, EachDamageHasItsReasonAndAZeroCrcMeansNone) {
  const auto with = [](std::size_t at, std::uint8_t value, bool has_crc = false) {
    Bytes bytes = worked_points;
    std::fill_n(&bytes[24], has_crc ? 0 : 4, 0);
    bytes.at(at) = value;
    return reject_of(bytes);
  };
  EXPECT_EQ(with(40, 7, true), Reject::bad_crc);
  EXPECT_EQ(with(40, 7), std::nullopt);
  EXPECT_EQ(with(15, 7, true), std::nullopt);
  EXPECT_EQ(with(0, 2), Reject::unknown_version);
  EXPECT_EQ(with(1, 0x41), Reject::unknown_version);
  EXPECT_EQ(with(5, 0), Reject::wrong_length);
  EXPECT_EQ(with(5, 3), Reject::wrong_length);
  EXPECT_EQ(with(10, 9), Reject::unknown_type);
  EXPECT_EQ(with(11, 9), Reject::bad_stamp);
  EXPECT_EQ(reject_of(ByteSpan(worked_points).first(50)), Reject::wrong_length);
}

TEST_P(Gen2, EveryModelAndPointTypeEqualsAPlainDecoderWithNoModelGiven) {
  for (const auto& [name, lines] : {std::pair("Mid-360", 4), {"Mid-360L", 1}, {"HAP", 6}}) {
    for (const int type : {1, 2, 3}) {
      const Traffic traffic = simulate(
          {.model = &model_named(name), .spherical = type == 3, .in_centimetres = type == 2},
          250ms);
      TestFeed feed = feed_for({});
      const Points points = joined(feed.play_all(traffic));
      EXPECT_EQ(difference(points, decode_gen2_plainly(traffic, lines)), "") << name << type;
      EXPECT_EQ(feed.count(Count::lost), 0);
      EXPECT_EQ(feed.count(Count::imu_samples), std::ranges::count_if(traffic, &Sent::is_imu));
      EXPECT_GT(
          std::ranges::count_if(points, [](const Point& p) { return std::abs(p.y + 10) < 0.1; }),
          500);
    }
  }
}

TEST_P(Gen2, LossesAreCountedAndAPauseWithAnUnbrokenCounterIsNone) {
  Traffic traffic = without_imu(simulate({.model = &model_named("HAP")}, 400ms));
  for (std::size_t i = 0; i < traffic.size(); ++i) {
    auto header = load<gen2::DataHeader>(traffic[i].bytes, 0);
    const Nanos pauses = 1ms * (i / 100);
    header.stamp += pauses.count();
    header.counter = static_cast<std::uint16_t>(header.counter + 65'050);
    traffic[i] = {
        traffic[i].time + pauses,
        gen2::encode_data(header, ByteSpan(traffic[i].bytes).subspan(sizeof(header)), true)};
  }
  traffic.erase(traffic.begin() + 690, traffic.begin() + 707);
  traffic.erase(traffic.begin() + 480, traffic.begin() + 490);  // The counter wraps in this gap.
  Traffic sent = traffic;
  std::swap(sent[50].bytes, sent[53].bytes);
  sent.insert(sent.begin() + 70, sent[69]);
  TestFeed feed = feed_for({});
  EXPECT_EQ(difference(joined(feed.play_all(sent)), decode_gen2_plainly(traffic, 6)), "");
  EXPECT_EQ(feed.count(Count::lost), 27);
  EXPECT_EQ(feed.count(Count::duplicate), 1);
}

TEST_P(Gen2, NoiseNamesFollowEachSensorsOwnTags) {
  const Traffic gen1_traffic = scattered_traffic(50, 30);
  Traffic gen2_traffic;
  for (const Sent& sent : gen1_traffic) {
    const gen2::DataHeader header{.interval = 3958,
                                  .data_type = 1,
                                  .stamp = static_cast<std::uint64_t>(sent.stamp().count())};
    gen2_traffic.push_back(
        {sent.time, gen2::encode_data(header, ByteSpan(sent.bytes).subspan(18), false)});
  }
  std::array<std::set<int>, 2> kept;
  const Recipe recipe{.filters = {.dropped_noise = {"dust", "other"}}};
  for (const Point& p : joined(frames_of({gen1_traffic, gen2_traffic}, {recipe, Sources(2)}))) {
    kept.at(p.sensor).insert(p.tag & 0x3C);
  }
  EXPECT_EQ(kept[0].size(), 12);
  EXPECT_THAT(kept[0], Each(testing::Truly([](int tag) { return (tag & 0x0C) != 0x04; })));
  EXPECT_THAT(kept[1], testing::ElementsAre(0x00, 0x04));
}

TEST_P(Gen2, BothGenerationsMergeDeskewAndMeshInOneStream) {
  const Sources sources{
      {"avia", {1, 0, 0}}, {"mid", {0, 0, 0.5, 180}}, {"hap", {-1, 0.5, 0, 0, 0, 20}}};
  std::vector<Traffic> traffics;
  for (const char* model : {"Avia", "Mid-360", "HAP"}) {
    traffics.push_back(simulate(
        {.model = &model_named(model),
         .optics = {.noise_m = 0, .pose = sources[traffics.size()].pose, .turn_deg_s = 45}},
        210ms));
  }
  const Cloud frame = frames_of(traffics, {{.deskew = true, .mesh = MeshCut{}}, sources}).at(1);
  EXPECT_TRUE(std::ranges::is_sorted(frame.points, {}, &Point::time_ns));
  EXPECT_GT(frame.sections.at("triangles").size(), 3 * frame.points.size());
  const double heading_deg =
      45 * to_seconds(Nanos(frame.header.start_host_ns + frame.header.deskew_offset_ns) -
                      TestFeed::utc_at_start);
  std::array<int, 3> on_wall{};
  for (const Point& p : posed(frame.points, {.yaw_deg = heading_deg})) {
    if (p.x > 17 && std::abs(p.y) < 9 && p.z > -1.4) {
      ASSERT_NEAR(p.x, 20, 0.01);
      ++on_wall.at(p.sensor);
    }
  }
  EXPECT_THAT(on_wall, Each(testing::Gt(100)));
}

}  // namespace
}  // namespace lidard::test
