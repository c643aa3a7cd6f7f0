// Input past each limit of docs/guarantees.md, under a cap on memory and processor time.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "daemon/capture/capture_writer.hpp"
#include "tests/fuzz/audit.hpp"
#include "tests/stress/length.hpp"
#include "tests/stress/numbered.hpp"
#include "tests/support/capture_files.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

/// With each copy's number in place of {}.
std::string repeated(const std::string& pattern, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    text += fmt::format(fmt::runtime(pattern), i);
  }
  return text;
}

class Limits : public testing::Test {
 protected:
  /// `command` is for the shell, in the sandbox's folder.
  void expect_refusal(const std::string& command, const std::string& cause) const {
    const Outcome outcome = run(shell(fmt::format(
        "cd '{}'; {} exec {}", sandbox.path(""),
        is_sanitized ? "ulimit -t 20;" : "ulimit -t 2; ulimit -d 262144;", program(command))));
    EXPECT_THAT(outcome.status, testing::AnyOf(1, 2)) << cause;
    EXPECT_THAT(outcome.err.substr(0, 1000), testing::HasSubstr(cause));
    EXPECT_LT(outcome.err.size(), 1000) << cause;
  }

  void expect_refused_config(const std::string& config, const std::string& cause) const {
    write_file(sandbox.path("c.toml"), config);
    expect_refusal("lidard check --config c.toml", cause);
  }

  Sandbox sandbox;
};

TEST_F(Limits, AConfigPastAnyIsRefusedWithTheLimit) {
  const std::string sensors = repeated("[[sensor]]\naddress = '10.0.0.{}'\n", 64);
  const std::string camera = "[[camera]]\nintrinsics = { fx = 900 }\n";
  for (const auto& [config, cause] : std::vector<std::pair<std::string, std::string>>{
           {sensors + "[[sensor]]", "there are 65, and the limit is 64"},
           {repeated("[[stream]]\n", 90'000), "the limit is 64"},
           {repeated("[[camera]]\n", 65), "the limit is 64"},
           {"[[stream]]\nwindow_ms = 4001", "from 0 to 4000"},
           {"[[stream]]\nrate_hz = 101", "from 0.5 to 100"},
           {sensors + "[[stream]]\nwindow_ms = 1000", "the limit is 12000000"},
           {sensors + "[[stream]]\nmesh = true", "the limit with a mesh is 4000000"},
           {sensors + "[[stream]]\nslots = 1000", "the limit is 2048 MiB"},
           {camera + "size = [8193, 2]", "from 2 to 8192"},
           {camera + "size = [8192, 8192]", "at most 16777216"},
           {std::string(2'000'000, '#'), "1 MiB"}}) {
    expect_refused_config(config, cause);
  }
  expect_refusal("lidard check --config /dev/zero", "1 MiB");
  expect_refusal("lidard import-config /dev/zero", "1 MiB");
}

TEST_F(Limits, DeepNestingIsRefusedInEveryLanguage) {
  const std::string brackets(500'000, '[');
  expect_refused_config("a = " + brackets, "c.toml:1");
  expect_refused_config(repeated("a.", 400'000) + "a = 1", "the limit is 20000");
  expect_refused_config(repeated("a.", 20'000) + "a = 1", "unknown key");
  expect_refused_config("[" + repeated("a.", 20'000) + "a]", "unknown key");
  write_file(sandbox.path("deep"), brackets);
  expect_refusal("lidard import-config deep", "nested");
  expect_refused_config("[[camera]]\ncalibration = 'deep'", "no camera_info file");
}

TEST_F(Limits, AHugeImageOrPacketIsRefusedBeforeItsMemoryIsTaken) {
  write_file(sandbox.path("huge.y4m"), "YUV4MPEG2 W60000 H60000\nFRAME\n");
  expect_refusal(fmt::format("lidarctl --instance {} camera cam <huge.y4m", sandbox.instance()),
                 "out of bounds");
  const Bytes file = pcap(101, {}) + pack(7U, 0U, 0xF0000000U, 0xF0000000U) + Bytes(100);
  write_file(sandbox.path("huge.pcap"), std::string(file.begin(), file.end()));
  expect_refusal("lidard convert huge.pcap out.pcd --device host",
                 "skipped 116 bytes of huge.pcap");
}

TEST_F(Limits, ACaptureOfTooManySensorsIsRefused) {
  {
    CaptureWriter file(sandbox.path("many.pcap"));
    for (int index = 0; index < 250 * 10; ++index) {
      const Endpoint from{{{10, 0, 0, static_cast<std::uint8_t>(index / 10)}}};
      file.write(1h + index * 400us,
                 {from, {}, numbered(Generation::second, 1, index * 400us, index)});
    }
  }
  const Outcome outcome = run({"lidard", "convert", sandbox.path("many.pcap"),
                               sandbox.path("out.pcd"), "--device", "host"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::HasSubstr("more than 64 sensors"));
}

TEST(Rates, DatagramsPastTheLimitAreCountedAsSurplus) {
  Audit audit({{}, Sources(1)});
  for (int index = 0; index < 9990; ++index) {
    const Nanos time = 1h + index * 100us + index * 100ns;
    audit.push({.payload = numbered(Generation::second, 1, time, index)}, {time, time});
  }
  audit.finish();
  EXPECT_EQ(audit.count(Count::frames), 10);
  EXPECT_THAT(audit.count(Count::datagrams), testing::AllOf(testing::Ge(8000), testing::Le(8200)));
  EXPECT_EQ(audit.count(Count::surplus), 9990 - audit.count(Count::datagrams));
}

}  // namespace
}  // namespace lidard::test
