// The programs as people call them.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "tests/support/cloud.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class Commands : public testing::Test {
 protected:
  Commands() { write_traffic(capture, traffic); }

  Outcome convert(const Words& more = {}) const {
    Words words{"lidard", "convert", capture, csv, "--device", "host"};
    words.insert(words.end(), more.begin(), more.end());
    return run(words);
  }

  Sandbox sandbox;
  Traffic traffic = exact_traffic(2, 300, 20050ms);
  std::string capture = sandbox.path("in.pcap");
  std::string csv = sandbox.path("out.csv");
};

TEST_F(Commands, AMistakeGivesOneMessageAndItsStatus) {
  write_file(sandbox.path("bad.toml"), "devcie = 'host'");
  write_traffic(sandbox.path("empty.pcap"), {});
  const auto daemon = [&](const Words& more) { return sandbox.daemon_command("", more); };
  const std::vector<std::tuple<Words, int, std::string>> mistakes{
      {{"lidard", "--frobnicate"}, 2, "--frobnicate"},
      {{"lidard", "--instance", "a/b"}, 2, "instance name"},
      {{"lidard", "--config", sandbox.path("none.toml")}, 2, "No such file"},
      {{"lidard", "check", "--config", sandbox.path("bad.toml")}, 2, "bad.toml:1: unknown key"},
      {{"lidard", "check", "--config", "/dev/zero"}, 2, "1 MiB"},
      {daemon({"--listen", "56001"}), 2, "IP:PORT"},
      {daemon({"--loop"}), 2, "--replay"},
      {daemon({"--replay", capture, "--speed", "nan"}), 2, "--speed"},
      {daemon({"--replay", sandbox.path("bad.toml")}), 1, "not a pcap"},
      {{"lidard", "convert", capture, sandbox.path("a.xyz")}, 2, ".csv, .pcd, .ply, .npz or .png"},
      {{"lidard", "convert", capture, csv, "--model", "x"}, 2, "known model"},
      {{"lidard", "convert", sandbox.path("none"), csv}, 1, "No such file"},
      {{"lidard", "convert", capture, sandbox.path("none/a.csv")}, 1, "cannot write"},
      {{"lidard", "convert", capture, csv, "--device", "abacus"}, 1, "no device fits"},
      {{"lidard", "convert", sandbox.path("empty.pcap"), csv, "--device", "host"}, 1, "no Livox"},
      {{"lidard", "discover", "--set-ip", "SIMULATED000011", "10.0.0.255"}, 2, "can have"},
      {sandbox.ctl({"status"}), 1, "no lidard is running"},
      {{"lidarctl"}, 2, "subcommand"},
      {sandbox.ctl({"list"}), 1, "no streams"},
      {sandbox.ctl({"watch", "--count", "-1"}), 2, "--count"},
      {sandbox.ctl({"watch", "../x"}), 2, "stream name"},
      {sandbox.ctl({"--timeout", "0.1", "save", csv}), 1, "no running lidard"},
      {{"lidar-sim", "--model", "mid-40", "--return-mode", "dual"}, 2, "Mid-40"},
      {{"lidar-sim", "--outage", "5"}, 2, "AT:SECONDS"}};
  for (const auto& [words, status, text] : mistakes) {
    const Outcome outcome = run(words);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    EXPECT_THAT(outcome.err,
                AllOf(HasSubstr(text),
                      testing::MatchesRegex("(info: [^\n]*\n)?" + words[0] + ": [^\n]*\n")));
    EXPECT_EQ(outcome.out, "");
  }
  EXPECT_FALSE(std::filesystem::exists(csv));
  EXPECT_TRUE(sandbox.segments().empty());
}

TEST_F(Commands, ConvertKeepsPartialFramesAndEvenOneDatagram) {
  for (const std::size_t count : {300U, 3U, 1U}) {
    traffic.resize(count);
    write_traffic(capture, traffic);
    ASSERT_EQ(convert().status, 0);
    const Clouds frames = parse_csv(csv);
    EXPECT_EQ(frames.size(), count == 300 ? 2 : 1);
    EXPECT_EQ(difference(joined(frames), decode_plainly(traffic)), "");
  }
}

TEST_F(Commands, ConvertReordersFarBeyondTheGraceTime) {
  const Traffic clean = exact_traffic(2, 1500);
  Traffic shuffled = clean;
  for (std::ptrdiff_t i = 100; i < 160; ++i) {
    shuffled[i].time += 350ms;
  }
  std::ranges::stable_sort(shuffled, {}, &Sent::time);
  write_traffic(capture, shuffled);
  ASSERT_EQ(convert().status, 0);
  EXPECT_EQ(difference(joined(parse_csv(csv)), decode_plainly(clean)), "");
}

TEST_F(Commands, ConvertWarnsOfACutOffFileAndKeepsTheRest) {
  std::filesystem::resize_file(capture, std::filesystem::file_size(capture) - 100);
  traffic.pop_back();
  const Outcome outcome = convert();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, ContainsRegex("warning: .* is cut off"));
  EXPECT_EQ(difference(joined(parse_csv(csv)), decode_plainly(traffic)), "");
}

TEST_F(Commands, ConvertLabelsEachSensorOrTakesTheChosenOne) {
  const Traffic other = exact_traffic(3, 20);
  write_traffic(sandbox.path("other.pcap"), other, {{127, 0, 0, 3}});
  write_file(capture, read_file(capture) + read_file(sandbox.path("other.pcap")).substr(24));
  EXPECT_THAT(convert().err,
              AllOf(HasSubstr("sensor 0 is 127.0.0.2"), HasSubstr("sensor 1 is 127.0.0.3")));
  EXPECT_THAT(read_file(csv), AllOf(HasSubstr(",0\n"), HasSubstr(",1\n")));
  EXPECT_EQ(parse_csv(csv).size(), 3);
  ASSERT_EQ(convert({"--stream", "127.0.0.3"}).status, 0);
  EXPECT_EQ(difference(joined(parse_csv(csv)), decode_plainly(other)), "");
  EXPECT_THAT(convert({"--stream", "127.0.0.9"}).err, HasSubstr("only of 127.0.0.2, 127.0.0.3"));
}

TEST_F(Commands, LidarctlListsWatchesAndSaves) {
  const auto daemon = sandbox.start_listener("[[sensor]]\nname = 'front'");
  Process watch(sandbox.ctl({"watch", "--json", "--count", "2"}));
  Process save(sandbox.ctl({"save", "front", csv, "--frames", "2"}));
  ASSERT_TRUE(watch.says("is silent") && save.says("is silent"));
  send_traffic(traffic, sandbox.address(2), sandbox.data_port());
  EXPECT_EQ(watch.wait(), 0);
  EXPECT_EQ(save.wait(), 0);
  const Clouds saved = parse_csv(csv);
  EXPECT_EQ(difference(joined(saved), decode_plainly(traffic)), "");
  EXPECT_THAT(watch.out(),
              ContainsRegex("^\\{\"sequence\":0,[^\n]*\n\\{\"sequence\":1,\"points\":" +
                            std::to_string(saved.at(1).points.size()) +
                            ",\"missed\":0,\"lost_datagrams\":0,\"start_sensor_ns\":20100000000,"
                            "\"start_host_ns\":[0-9]{19},\"latency_us\":[0-9][^\n]*\\}\n$"));
  EXPECT_THAT(run(sandbox.ctl({"list"})).out,
              ContainsRegex("front +points +10 +2 .*front.imu +imu +200"));
}

TEST_F(Commands, DevicesAreListedAndTested) {
  const Outcome outcome = run({"lidard", "devices"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, AllOf(ContainsRegex("(gpu|opencl) [^\n]*\n +self-test passed"),
                                 ContainsRegex("host [^\n]*\n +self-test passed"),
                                 HasSubstr("auto takes this one")));
}

TEST_F(Commands, SigtermEndsTheDaemonInAnyState) {
  // The limit is 1 s. The rest is for a busy machine; what is stuck here would never end.
  const auto expect_exit = [](Process& daemon) {
    daemon.signal(SIGTERM);
    EXPECT_EQ(daemon.wait(3s), 0) << daemon.err();
  };
  {
    const auto daemon = sandbox.start_daemon();
    const auto sim = sandbox.start_sim(2, {"--model", "mid-40"});
    ASSERT_TRUE(daemon->says("sampling"));
    sim->signal(SIGSTOP);
    expect_exit(*daemon);
    EXPECT_TRUE(sandbox.segments().empty());
  }
  expect_exit(*sandbox.start_daemon("", {"--replay", capture, "--speed", "0.001"}));
  expect_exit(*sandbox.start_daemon("", {"--replay", capture, "--speed", "1e6", "--loop"}));

  ASSERT_EQ(::mkfifo(sandbox.path("pipe").c_str(), 0600), 0);
  Process stuck(sandbox.daemon_command("", {"--replay", sandbox.path("pipe")}));
  ASSERT_TRUE(eventually([&] { return !sandbox.segments().empty(); }));
  expect_exit(stuck);
  EXPECT_TRUE(sandbox.segments().empty());
}

TEST_F(Commands, ConvertSaysWhyItDroppedASensorOrDoubtsTheModel) {
  EXPECT_THAT(convert({"--model", "mid-70"}).err, HasSubstr("does not fit the given model"));
  EXPECT_THAT(convert({"--model", "avia"}).err, testing::Not(HasSubstr("warning")));
  for (Sent& sent : traffic) {
    sent.bytes[8] = 2;
  }
  write_traffic(capture, traffic);
  EXPECT_THAT(convert().err, HasSubstr("bad_stamp=300"));
}

TEST_F(Commands, ReplayLosesNothingOfACaptureThatIsWrittenInBlocks) {
  const Traffic whole = exact_traffic(0, 600);
  std::string blocks;
  for (std::ptrdiff_t i = 0; i < 8; ++i) {
    write_traffic(capture, {whole.begin() + i / 2 * 150, whole.begin() + (i / 2 + 1) * 150},
                  {{127, 0, 0, static_cast<std::uint8_t>(2 + i % 2)}});
    blocks += read_file(capture).substr(i == 0 ? 0 : 24);
  }
  write_file(capture, blocks);
  EXPECT_THAT(run(sandbox.daemon_command("", {"--replay", capture, "--speed", "100"})).err,
              AllOf(HasSubstr("127.0.0.2: in total datagrams=600 frames=6"),
                    HasSubstr("127.0.0.3: in total datagrams=600 frames=6")));
}

}  // namespace
}  // namespace lidard::test
