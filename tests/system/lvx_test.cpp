// The vendor's recordings through convert and --replay.
#include <gmock/gmock.h>

#include "daemon/drivers/livox/gen1_data.hpp"
#include "daemon/drivers/livox/gen2_data.hpp"
#include "tests/support/capture_files.hpp"
#include "tests/support/reference.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

using testing::HasSubstr;

class LvxFiles : public testing::Test {
 protected:
  /// The name gives no hint of the kind.
  Outcome convert(const std::string& content, const Words& more = {},
                  const std::string& config = "") const {
    write_file(sandbox.path("in.bin"), content);
    write_file(sandbox.path("c.toml"), config);
    Words words{"lidard", "convert",  sandbox.path("in.bin"), sandbox.path("out.csv"), "--device",
                "host",   "--config", sandbox.path("c.toml")};
    words.insert(words.end(), more.begin(), more.end());
    return run(words);
  }

  Points converted() const { return joined(parse_csv(sandbox.path("out.csv"))); }

  Sandbox sandbox;
  const Pose pose{0.1, -0.2, 0.3, 10, 20, 30};
};

TEST_F(LvxFiles, TheVendorsRecordingGivesItsKnownFigures) {
  const auto path = real_data("captures/avia-vendor-writer.lvx");
  if (!path) {
    GTEST_SKIP() << "LIDARD_TEST_DATA is not set";
  }
  EXPECT_THAT(convert(read_file(*path)).err, HasSubstr("datagrams=980 imu_samples=78"));
  EXPECT_THAT(each(parse_csv(sandbox.path("out.csv")), &lidard_frame_header::points),
              testing::ElementsAre(8718, 17939, 18054, 18045, 7846));
  std::array<std::int64_t, 4> sums{};
  for (const Point& p : converted()) {
    sums = {sums[0] + std::llround(p.x * 1e3), sums[1] + std::llround(p.y * 1e3),
            sums[2] + std::llround(p.z * 1e3), sums[3] + std::llround(p.intensity)};
  }
  EXPECT_THAT(sums, testing::ElementsAre(832078404, 1190199, 48073043, 5224381));
}

TEST_F(LvxFiles, EachVersionGivesEachUnitsPointsAtItsStoredPose) {
  for (const auto& [version, name] :
       {std::pair(Lvx::v1_0, "Mid-40"), {Lvx::v1_1, "Horizon"}, {Lvx::v2, "Mid-360"}}) {
    const LivoxModel& model = model_named(name);
    const std::vector<Recorded> units{
        {"A00000000000011", model.device_type, {}, simulate({.model = &model}, 300ms)},
        {"B0000000000002", model.device_type, pose,
         simulate({.model = &model,
                   .in_centimetres = version == Lvx::v2,
                   .head_start = 2660ms,
                   .seed = 2},
                  300ms)}};
    const std::string file = lvx_file(version, units);
    std::size_t all = 0;
    for (const Recorded& unit : units) {
      const Outcome outcome = convert(file, {"--stream", unit.serial});
      ASSERT_EQ(outcome.status, 0) << outcome.err;
      EXPECT_THAT(outcome.err, testing::Not(testing::ContainsRegex("warning|lost|steps")));
      const Points points =
          version == Lvx::v2 ? decode_gen2_plainly(unit.traffic, 4)
                             : decode_plainly(unit.traffic, 1e9 / model.firings_per_s, model.lines);
      EXPECT_EQ(difference(converted(), posed(points, unit.pose)), "") << name;
      all += points.size();
    }
    convert(file, {"--stream", "both"}, "[[stream]]\nname = 'both'");
    EXPECT_EQ(converted().size(), all);
    EXPECT_LE(parse_csv(sandbox.path("out.csv")).size(), 4) << "the units' clocks are not aligned";
  }
}

TEST_F(LvxFiles, TheConfigFindsAUnitBySerialAndOutranksItsPose) {
  const Traffic traffic = simulate({.model = &model_named("Mid-360")}, 50ms);
  const std::string file = lvx_file(Lvx::v2, {{"47MDL000000012", 9, {-36.4, 27.9, 80.1}, traffic}});
  const std::string entry = "[[sensor]]\nname = 'top'\nserial = '47mdl000000012'\n";
  EXPECT_THAT(convert(file, {"--stream", "top"}, entry).err, HasSubstr("taken as centimetres"));
  EXPECT_EQ(difference(converted(), posed(decode_gen2_plainly(traffic, 4), {-0.364, 0.279, 0.801})),
            "");
  convert(file, {}, entry + "pose = { x = 0 }");
  EXPECT_EQ(difference(converted(), decode_gen2_plainly(traffic, 4)), "");
}

TEST_F(LvxFiles, ACutOffFileGivesEveryWholeDatagramAndTheOffset) {
  const Traffic traffic = exact_traffic(2, 200);
  const std::string file = lvx_file(Lvx::v1_1, {{"A00000000000011", 7, {}, traffic}});
  const std::size_t end = file.size() - std::size_t{30} * 1363;
  for (const std::size_t more : {0, 5, 700}) {
    const Outcome outcome = convert(file.substr(0, end + more));
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err,
                HasSubstr("cut off (truncated); read its 170 whole packets, up to offset " +
                          std::to_string(end)));
    EXPECT_EQ(difference(converted(), decode_plainly({traffic.begin(), traffic.begin() + 170})),
              "");
  }
}

TEST_F(LvxFiles, DamageIsNamedWithItsOffset) {
  const std::string file = lvx_file(Lvx::v1_1, {{"A00000000000011", 7, {}, exact_traffic(2, 200)}});
  const auto with = [&](std::size_t at, char value) {
    return convert(std::string(file).replace(at, 1, 1, value));
  };
  EXPECT_THAT(with(3, 'X').err, HasSubstr("not a pcap, pcapng, LVX or LVX2 file"));
  EXPECT_THAT(with(16, 3).err, HasSubstr("is LVX 3.1"));
  EXPECT_THAT(with(88, 1).err, HasSubstr("datagrams=200 "));  // As if bytes had been added.
  EXPECT_THAT(with(95, 1).err,
              testing::AllOf(HasSubstr("the first at offset 88"), HasSubstr("datagrams=76 ")));
  EXPECT_THAT(with(101, 1).err, HasSubstr("datagrams=200 "));
  EXPECT_THAT(convert(file + std::string(100, 'x')).err,
              testing::AllOf(HasSubstr("skipped 100 bytes"), HasSubstr("datagrams=200 ")));
  const Outcome skipped = with(112 + 100 * 1363 + 10, 99);
  EXPECT_EQ(skipped.status, 0);
  EXPECT_THAT(skipped.err,
              testing::AllOf(HasSubstr("the first at offset 136412"), HasSubstr("lost=24")));
}

TEST_F(LvxFiles, OneBadStampCostsOneDatagram) {
  Traffic damaged = exact_traffic(2, 500);
  damaged[200].set_stamp(damaged[200].stamp() + 4s);
  const std::string log =
      convert(lvx_file(Lvx::v1_1, {{"A00000000000011", 7, {}, damaged},
                                   {"B00000000000011", 7, {}, exact_traffic(2, 500)}}))
          .err;
  EXPECT_THAT(log, testing::AllOf(HasSubstr("lost=1 stray=1"), testing::Not(HasSubstr("steps"))));
}

TEST_F(LvxFiles, AReplayHasTheUnitsNameModelAndPoseAcrossPpsWraps) {
  const Traffic traffic = simulate({.clock = {gen1::stamp_pps, 1'700'000'000'800ms}}, 400ms);
  write_file(sandbox.path("a.lvx"), lvx_file(Lvx::v1_1, {{"A00000000000011", 7, pose, traffic}}));
  Reader reader("A00000000000011", sandbox.instance());
  Frame frame;
  ASSERT_EQ(reader.read(frame, 0s), Status::no_daemon);
  Process daemon(sandbox.daemon_command("", {"--replay", sandbox.path("a.lvx")}));
  const Clouds frames = read_clouds(reader, 4);
  EXPECT_THAT(each(frames, &lidard_frame_header::epoch), testing::ElementsAre(0, 0, 0, 0));
  EXPECT_EQ(frames.at(0).sections.at("sensor_origin").at(2), 0.3F);
  EXPECT_NEAR(frames.at(0).sections.at("imu_position").at(2), 0.3, 0.06);
  EXPECT_EQ(daemon.wait(), 0);
}

}  // namespace
}  // namespace lidard::test
