#include <gmock/gmock.h>

#include "daemon/capture/capture.hpp"
#include "tests/support/cloud.hpp"
#include "tests/support/namespaces.hpp"

namespace lidard::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

class Recordings : public testing::Test {
 protected:
  Words files() const {
    Words names;
    for (const auto& entry : fs::directory_iterator(sandbox.path(""))) {
      if (entry.path().extension() == ".pcap") {
        names.push_back(entry.path());
      }
    }
    std::ranges::sort(names);
    return names;
  }

  Sandbox sandbox;
};

TEST_F(Recordings, AReplayWithNoConfigGivesTheLiveFramesNamesModelsAndPoses) {
  const std::string config =
      fmt::format(R"(sensor = [{{ name = 'mid', address = '{}', pose = {{ x = 1.5, yaw = 30 }} }},
      {{ name = 'left', serial = 'SIMULATED000011' }}, {{ name = 'right', serial = 'SIMULATED000021', pose = 'unit' }}])",
                  to_string(sandbox.address(2)));
  const auto daemon = sandbox.start_daemon(config, {"--record", sandbox.path("drive.pcap")});
  const auto mid = sandbox.start_sim(
      2, {"--model", "mid-360l", "--serial", "MID000000000011", "--reorder", "0.02"});
  const auto hub = sandbox.start_sim(3, {"--hub", "mid-40,mid-70", "--pose", "0,1,0,0,5,0"});
  ASSERT_TRUE(sandbox.status_shows("left +streaming.*mid +streaming.*right +streaming"));
  std::map<std::string, Clouds> live;
  for (const char* name : {"mid", "left", "right"}) {
    Reader reader(name, sandbox.instance());
    live[name] = read_clouds(reader, 4);
  }
  ASSERT_EQ(daemon->terminate(), 0);
  ASSERT_EQ(files().size(), 1);

  const auto replay = sandbox.start_daemon("", {"--replay", files()[0], "--loop"});
  EXPECT_TRUE(
      sandbox.status_shows("mid +streaming +Mid-360L +MID00000000001 .*right +streaming +Mid-70"));
  for (const auto& [name, frames] : live) {
    Frame frame;
    const Cloud& wanted = frames.at(3);
    ASSERT_TRUE(frame_comes(Reader(name, sandbox.instance()), frame, [&](const auto& header) {
      return header.start_sensor_ns == wanted.header.start_sensor_ns;
    })) << name;
    EXPECT_EQ(difference(to_cloud(frame).points, wanted.points, 0), "") << name;
  }
}

TEST_F(Recordings, AReloadStartsOneAndANewPoseBeginsAnotherFile) {
  const auto daemon = sandbox.start_daemon("[[sensor]]");
  const auto sim = sandbox.start_sim(2, {"--model", "mid-40"});
  const std::string config = fmt::format("record = '{}'\n[[sensor]]\n", sandbox.path("drive.pcap"));
  sandbox.reload(*daemon, config);
  ASSERT_TRUE(daemon->says("recording to"));
  sandbox.reload(*daemon, config + "pose = { z = 2 }");
  ASSERT_TRUE(daemon->says("drive_part000001.pcap"));
  sandbox.reload(*daemon, "record = '/no/such/folder.pcap'");
  EXPECT_TRUE(daemon->says("refused, and the old one stays in use: cannot record in \"/no/such\""));
  EXPECT_EQ(daemon->terminate(), 0);
  EXPECT_EQ(Capture({files().at(0)}).units().at(0).stored_pose, Pose{});
  EXPECT_EQ(Capture({files().at(1)}).units().at(0).stored_pose, Pose{.z_m = 2});
}

using FullDisk = InNamespaces;

TEST_F(FullDisk, StreamsGoOnTheFileEndsWholeAndRecordingResumes) {
  fs::create_directory(sandbox.path("disk"));
  Process daemon(
      shell(fmt::format("exec unshare --mount sh -c \"mount -t tmpfs -o size=1m disk {}; exec {}\"",
                        sandbox.path("disk"),
                        line(sandbox.daemon_command(
                            "grace_ms = 400", {"--record", sandbox.path("disk/drive.pcap")})))));
  const auto sim = sandbox.start_sim(2, {"--model", "mid-40"});
  ASSERT_TRUE(daemon.says("without record_total_mb; streams go on"));
  Reader reader("", sandbox.instance());
  EXPECT_THAT(each(read_clouds(reader, 5), &lidard_frame_header::lost_datagrams),
              testing::ElementsAre(0, 0, 0, 0, 0));
  EXPECT_TRUE(sandbox.status_shows("^NOT HEALTHY.*recording stopped"));

  const std::string file =
      fmt::format("/proc/{}/root{}", daemon.pid(), sandbox.path("disk/drive.pcap"));
  EXPECT_GT(read_traffic(file).size(), 550);
  const Outcome converted =
      run({"lidard", "convert", file, sandbox.path("out.pcd"), "--device", "host"});
  EXPECT_EQ(converted.status, 0);
  EXPECT_THAT(converted.err, Not(HasSubstr("cut off")));

  const std::size_t logged = daemon.err().size();
  fs::remove(file);
  EXPECT_TRUE(
      eventually([&] { return daemon.err().find("recording to", logged) != std::string::npos; }));
  EXPECT_EQ(daemon.terminate(), 1);
  EXPECT_THAT(daemon.err(),
              testing::ContainsRegex("incomplete: it has [0-9]+ datagrams, and lacks"));
}

}  // namespace
}  // namespace lidard::test
