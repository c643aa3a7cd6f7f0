// A part that fails costs only itself.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "shm_protocol/names.hpp"
#include "tests/support/cloud.hpp"
#include "tests/support/live_sources.hpp"
#include "tests/support/namespaces.hpp"

namespace lidard::test {
namespace {

using testing::HasSubstr;

class Containment : public InNamespaces {
 protected:
  bool frames_come(const std::string& stream) {
    Reader reader(stream, sandbox.instance());
    return read_clouds(reader, 3).size() == 3;
  }

  /// A process that holds mounts of its own, after the script has made them.
  static std::unique_ptr<Process> with_mounts(const std::string& script) {
    auto holder = std::make_unique<Process>(
        shell("exec unshare --mount sh -ec '" + script + "; echo mounted >&2; exec sleep 300'"));
    EXPECT_TRUE(holder->says("mounted"));
    return holder;
  }

  static Words among(const Process& mounts, const Words& command) {
    return shell(fmt::format("exec nsenter --target {} --mount {}", mounts.pid(), line(command)));
  }

  /// Three sensors' rings take 45 of the 64 MB.
  std::string three_sensors(int x_m) const {
    std::string config;
    for (int host = 2; host < 5; ++host) {
      config += fmt::format("[[sensor]]\nname = 's{}'\naddress = '{}'\npose = {{ x = {} }}\n", host,
                            to_string(sandbox.address(host)), x_m);
    }
    return config;
  }

  Words listen() const { return {"--listen", to_string(sandbox.data_port())}; }

  std::unique_ptr<Process> send(int count) const {
    return sandbox.start_sim(2, {"--model", "mid-40", "--count", std::to_string(count), "--send-to",
                                 to_string(sandbox.data_port())});
  }
};

TEST_F(Containment, ALogThatNobodyReadsHoldsUpNoSession) {
  const std::string pipe = sandbox.path("log");
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  const Descriptor held(::open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  while (::write(held.get(), "x", 1) == 1) {
  }
  const Process daemon(
      shell("exec " + line(sandbox.daemon_command("[[sensor]]\nname = 'front'")) + " 2>" + pipe));
  const auto sim = sandbox.start_sim(2, {"--model", "mid-40"});
  EXPECT_TRUE(sandbox.status_shows("^healthy.*log stalled"));
  EXPECT_TRUE(frames_come("front"));

  std::string log;
  EXPECT_TRUE(eventually([&] {
    std::array<char, 65'536> block{};
    log.append(block.data(), std::max<ssize_t>(::read(held.get(), block.data(), block.size()), 0));
    return log.contains("front: streaming");
  }));
}

TEST_F(Containment, ACameraRingThatIsCutShortCostsOnlyTheImages) {
  const auto daemon = sandbox.start_listener(
      "[[camera]]\nname = 'cam'\nsize = [64, 48]\nintrinsics = { fx = 50 }\n[[stream]]\nname = "
      "'v'\ncamera = 'cam'");
  const auto sim = send(1);
  ImageWriter writer(sandbox.instance(), "cam", {64, 48}, 10);
  const Bytes grey(std::size_t{64} * 48, 128);
  const ImageWriter::Plane plane{grey.data(), 64};
  Frame frame;
  ASSERT_TRUE(frame_comes(Reader("v", sandbox.instance()), frame, [&](const auto& header) {
    writer.publish({plane, plane, plane}, utc_now(), false);
    return (header.flags & LIDARD_FRAME_HAS_IMAGE) != 0;
  }));
  const std::string path =
      segment_path(segment_name(camera_instance(sandbox.instance(), "cam"), image_stream));
  const std::uintmax_t size = std::filesystem::file_size(path);
  for (const std::uintmax_t cut : {std::uintmax_t{page_bytes}, std::uintmax_t{0}}) {
    std::filesystem::resize_file(path, cut);
    EXPECT_TRUE(sandbox.status_shows("v: no images"));
    EXPECT_TRUE(frames_come("v"));
  }
  std::filesystem::resize_file(path, size);  // The writer has it mapped.
  EXPECT_EQ(daemon->terminate(), 0);
}

TEST_F(Containment, SuspendedReadersKeepNeitherAReloadNorARestartFromItsRings) {
  const auto mounts = with_mounts("mount -t tmpfs -o size=64m shm /dev/shm");
  const auto sim = send(3);
  std::list<Process> readers;
  const auto suspend_readers = [&] {
    for (const char* stream : {"s2", "s3", "s4"}) {
      const Process& reader = readers.emplace_back(
          among(*mounts, sandbox.ctl({"--timeout", "60", "watch", "--json", stream})));
      ASSERT_TRUE(eventually([&] { return !reader.out().empty(); }));
      reader.signal(SIGSTOP);
    }
  };
  for (const int signal : {SIGTERM, SIGKILL, SIGTERM}) {
    Process daemon(among(*mounts, sandbox.daemon_command(three_sensors(1), listen())));
    ASSERT_TRUE(daemon.says("listening on")) << daemon.err();
    suspend_readers();
    if (signal == SIGTERM) {
      const std::string before = run(among(*mounts, sandbox.ctl({"list"}))).out;
      sandbox.reload(daemon, three_sensors(2));
      ASSERT_TRUE(daemon.says("reloaded the config")) << daemon.err();
      ASSERT_TRUE(eventually([&] {
        const std::string now = run(among(*mounts, sandbox.ctl({"list"}))).out;
        return std::ranges::count(now, '\n') == std::ranges::count(before, '\n');
      }));
      suspend_readers();
    }
    daemon.signal(signal);
    daemon.wait();
    EXPECT_THAT(daemon.err(), testing::Not(HasSubstr("no stream")));
  }
  // One whose ring was emptied under it goes on with the next ring.
  const Process daemon(among(*mounts, sandbox.daemon_command(three_sensors(1), listen())));
  const std::size_t seen = readers.front().out().size();
  readers.front().signal(SIGCONT);
  EXPECT_TRUE(eventually([&] { return readers.front().out().size() > seen + 2000; }));
}

TEST_F(Containment, AReloadThatDoesNotFitInSharedMemoryIsRefused) {
  const auto mounts = with_mounts("mount -t tmpfs -o size=64m shm /dev/shm");
  const auto config = [&](int slots) {
    return fmt::format("[[sensor]]\naddress = '{}'\n[[stream]]\nname = 'v'\nslots = {}",
                       to_string(sandbox.address(2)), slots);
  };
  const auto sim = send(1);
  Process daemon(among(*mounts, sandbox.daemon_command(config(4), listen())));
  ASSERT_TRUE(daemon.says("listening on"));
  sandbox.reload(daemon, config(100));
  EXPECT_TRUE(daemon.says("refused, and the old one stays in use: the rings need"));
  EXPECT_EQ(
      run(among(*mounts, sandbox.ctl({"--timeout", "30", "watch", "--count", "3", "v"}))).status,
      0);
  EXPECT_EQ(daemon.terminate(), 0);
}

TEST_F(Containment, ADiskThatIsReadOnlyCostsOnlyTheRecordingUntilItIsMended) {
  const std::string disk = sandbox.path("disk");
  std::filesystem::create_directory(disk);
  const auto mounts = with_mounts("mount -t tmpfs -o ro none " + disk);
  const std::string config = fmt::format("record = '{}/d.pcap'\n[[sensor]]\nname = 'front'", disk);
  const auto sim = send(1);
  Process daemon(among(*mounts, sandbox.daemon_command(config, listen())));
  EXPECT_TRUE(sandbox.status_shows("cannot record in.*Read-only"));
  sandbox.reload(daemon, config);
  EXPECT_TRUE(daemon.says("reloaded the config"));
  EXPECT_TRUE(frames_come("front"));
  ASSERT_EQ(run(among(*mounts, {"/bin/mount", "-o", "remount,rw", disk})).status, 0);
  EXPECT_TRUE(daemon.says("recording to"));
  EXPECT_EQ(daemon.terminate(), 0);
}

}  // namespace

}  // namespace lidard::test
