// Readers and daemons that stall, die and come back.
#include <gmock/gmock.h>

#include <csignal>
#include <future>
#include <thread>

#include "shm_protocol/names.hpp"
#include "tests/support/cloud.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

using testing::HasSubstr;

/// The daemon plays one frame over and over, so any other content is a torn frame.
class Readers : public testing::Test {
 protected:
  Readers() { write_traffic(sandbox.path("loop.pcap"), traffic); }

  Words command(const char* speed) const {
    return sandbox.daemon_command(
        "[[sensor]]\nname = 'front'",
        {"--replay", sandbox.path("loop.pcap"), "--loop", "--speed", speed});
  }

  Reader open() const { return Reader("front", sandbox.instance()); }
  std::string fault_in(const FrameView& view) const {
    return difference(to_cloud(view).points, expected);
  }

  Sandbox sandbox;
  Traffic traffic = exact_traffic(2, 50);
  Points expected = decode_plainly(traffic);
  Frame frame;
};

TEST_F(Readers, StoppedKilledAndSlowReadersDisturbNobody) {
  Reader slow = open();
  Reader prompt = open();
  Process daemon(command("0.5"));
  const Words watch{"lidarctl", "--instance", sandbox.instance(), "watch", "--json"};
  const Process stopped(watch);
  const Process killed(watch);
  ASSERT_TRUE(eventually([&] { return !stopped.out().empty() && !killed.out().empty(); }));
  stopped.signal(SIGSTOP);
  killed.signal(SIGKILL);

  ASSERT_EQ(slow.read(frame, 30s), Status::ok);
  const std::uint64_t before = frame.header().sequence;
  // The slow reader stands still in the middle of a frame while the prompt one reads 15.
  const Status verdict = slow.view(
      [&](const FrameView&) {
        Frame other;
        ASSERT_EQ(prompt.read(other, 30s, Which::latest), Status::ok);
        for (int i = 0; i < 15; ++i) {
          ASSERT_EQ(prompt.read(other, 30s), Status::ok);
          EXPECT_EQ(other.missed(), 0);
          EXPECT_EQ(fault_in(other), "");
        }
      },
      30s);
  EXPECT_EQ(verdict, Status::torn);
  ASSERT_EQ(slow.read(frame, 30s), Status::ok);
  EXPECT_EQ(fault_in(frame), "");
  EXPECT_EQ(frame.missed(), frame.header().sequence - before - 1);

  stopped.signal(SIGCONT);
  EXPECT_TRUE(eventually(
      [&] { return testing::Matches(testing::ContainsRegex("\"missed\":[1-9]"))(stopped.out()); }));
  EXPECT_EQ(daemon.terminate(), 0) << daemon.err();
}

TEST_F(Readers, AReaderOutlivesADaemonThatIsKilledAgainAndAgain) {
  Reader reader = open();
  std::mt19937 random(3);
  std::uint64_t generation = 0;
  const auto read_one = [&](std::chrono::milliseconds timeout) {
    const Status status = reader.read(frame, timeout);
    if (status == Status::ok) {
      EXPECT_EQ(fault_in(frame), "");
      EXPECT_EQ(frame.restarted(), generation != 0 && generation != frame.header().generation);
      generation = frame.header().generation;
    }
    return status;
  };
  for (int round = 0; round < 30; ++round) {
    Process daemon(command("1000"));
    // Every other one dies while it starts, and the rest while they write without a pause.
    if (round % 2 == 0) {
      ASSERT_EQ(read_one(30s), Status::ok) << daemon.err();
    }
    std::this_thread::sleep_for(1us * (random() % 15'000));
    daemon.signal(SIGKILL);
    ASSERT_EQ(daemon.wait(), 128 + SIGKILL) << daemon.err();
    ASSERT_TRUE(eventually([&] { return read_one(0s) == Status::no_daemon; }));
    ASSERT_LE(sandbox.segments().size(), 4);  // The lock and three rings, or drafts of them.
  }
  Process daemon(command("1"));
  ASSERT_EQ(read_one(30s), Status::ok);
  EXPECT_EQ(daemon.terminate(), 0);
  EXPECT_TRUE(sandbox.segments().empty());
}

TEST_F(Readers, ASleepingReaderNoticesTheDeathAndTheSuccessor) {
  Reader reader = open();
  {
    const auto silent = sandbox.start_listener("[[sensor]]\nname = 'front'");
    EXPECT_EQ(reader.read(frame, 0s), Status::timeout);
    silent->signal(SIGKILL);
  }
  auto waiting = std::async(std::launch::async, [&] { return reader.read(frame, 30s); });
  const Process daemon(command("0.1"));
  ASSERT_EQ(waiting.get(), Status::ok);
  EXPECT_EQ(frame.header().sequence, 0);
}

TEST_F(Readers, ShortCorruptAndOlderSegmentsAreReplaced) {
  const std::string older = std::string("LIDARDR") + std::string(9000, '\0');
  for (const std::string& content : {std::string(), std::string(5000, '\xFF'), older}) {
    for (const char* stream : {"front", "gone", ".draft.front"}) {
      const std::string path = segment_path(segment_name(sandbox.instance(), stream));
      write_file(path, content);
      std::filesystem::permissions(path, std::filesystem::perms(0640));
    }
    Reader reader = open();
    Process daemon(command("1"));
    ASSERT_EQ(reader.read(frame, 30s), Status::ok) << daemon.err();
    EXPECT_EQ(fault_in(frame), "");
    EXPECT_EQ(daemon.terminate(), 0);
    EXPECT_TRUE(sandbox.segments().empty());
  }
}

TEST_F(Readers, SixtyFourReadersGetIdenticalBytes) {
  const auto daemon = sandbox.start_listener("[[sensor]]\nname = 'front'");
  const auto read_bytes = [](Reader reader) {
    std::string bytes;
    Frame copy;
    for (int i = 0; i < 3 && reader.read(copy, 30s) == Status::ok; ++i) {
      const auto* start = reinterpret_cast<const char*>(&copy.header());
      bytes.append(start, sizeof(copy.header()));
      for (const lidard_section& section : copy.sections()) {
        bytes.append(start + section.offset, section.bytes);
      }
    }
    return std::pair(bytes.size(), std::hash<std::string>()(bytes));
  };
  std::vector<std::future<std::pair<std::size_t, std::size_t>>> results(64);
  for (auto& result : results) {
    result = std::async(std::launch::async, read_bytes, open());
  }
  const Traffic sent = exact_traffic(0, 300);
  send_traffic(sent, sandbox.address(2), sandbox.data_port());
  const auto first = results[0].get();
  EXPECT_EQ(first.first,
            decode_plainly(sent).size() * 22 + 3 * (sizeof(lidard_frame_header) + 124));
  for (auto& result : std::span(results).subspan(1)) {
    EXPECT_EQ(result.get(), first);
  }
}

TEST_F(Readers, TheExamplesReadFrames) {
  const Process daemon(command("1"));
  const Outcome c = run({"nearest-c", sandbox.instance()});
  EXPECT_EQ(c.status, 0) << c.err;
  EXPECT_THAT(c.out, HasSubstr(std::to_string(expected.size()) + " points, the nearest at 2."));
  const Outcome cpp = run({"nearest-cpp", sandbox.instance()});
  EXPECT_EQ(cpp.status, 0) << cpp.err;
  EXPECT_THAT(cpp.out, HasSubstr("the nearest point is at 2."));
}

}  // namespace
}  // namespace lidard::test
