#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <lidard/client.hpp>
#include <random>
#include <thread>

#include "shm_protocol/instance_lock.hpp"
#include "shm_protocol/names.hpp"
#include "shm_protocol/ring_writer.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Layout, EveryOffsetIsPinned) {
  using Offsets = std::vector<std::size_t>;
  EXPECT_EQ(std::string(reinterpret_cast<const char*>(&ring_magic)), "LIDARDR");
  EXPECT_EQ(ring_version, 1);
  EXPECT_EQ((Offsets{offsetof(RingShape, magic), offsetof(RingShape, version),
                     offsetof(RingShape, kind), offsetof(RingShape, generation),
                     offsetof(RingShape, period_ns), offsetof(RingShape, slots_at),
                     offsetof(RingShape, slot_bytes), offsetof(RingShape, slot_count),
                     offsetof(RingShape, order), offsetof(RingHeader, published),
                     offsetof(RingHeader, wake), offsetof(RingHeader, closed), sizeof(RingHeader)}),
            (Offsets{0, 8, 12, 16, 24, 32, 40, 48, 52, 64, 72, 76, 256}));
  using H = lidard_frame_header;
  EXPECT_EQ((Offsets{offsetof(H, sequence),
                     offsetof(H, generation),
                     offsetof(H, start_sensor_ns),
                     offsetof(H, start_host_ns),
                     offsetof(H, received_host_ns),
                     offsetof(H, points),
                     offsetof(H, datagrams),
                     offsetof(H, lost_datagrams),
                     offsetof(H, dropped_frames),
                     offsetof(H, epoch),
                     offsetof(H, flags),
                     offsetof(H, time_source),
                     offsetof(H, sensor_status),
                     offsetof(H, section_count),
                     offsetof(H, time_sync),
                     offsetof(H, missing_sensors),
                     offsetof(H, filtered_points),
                     offsetof(H, deskew_offset_ns),
                     offsetof(H, image_offset_ns),
                     offsetof(H, total_datagrams),
                     sizeof(H),
                     offsetof(Outline, table)}),
            (Offsets{0,  8,  16, 24, 32, 40, 44, 48, 52,  56,  60,
                     64, 68, 72, 76, 80, 88, 92, 96, 104, 256, 256}));
  using S = lidard_section;
  EXPECT_EQ((Offsets{offsetof(S, name), offsetof(S, type), offsetof(S, rank), offsetof(S, shape),
                     offsetof(S, offset), offsetof(S, bytes), sizeof(S)}),
            (Offsets{0, 24, 28, 32, 48, 56, 64}));
}

/// Frames whose every word follows from their number.
class Ring : public testing::Test {
 protected:
  static constexpr std::array<SectionKind, 1> words{{{"words", LIDARD_UINT32, 1}}};

  void start(std::uint32_t slots = 4, std::uint32_t length = 100,
             const std::string& name = "front") {
    writer.reset();
    outline = plan_frame(words, length);
    written = 0;
    writer.emplace(RingSpec{.instance = sandbox.instance(),
                            .stream = name,
                            .slot_count = slots,
                            .frame_bytes = outline.frame_size()});
  }

  void publish(int count = 1) {
    for (int i = 0; i < count; ++i) {
      auto* data =
          reinterpret_cast<std::uint32_t*>(writer->begin().data() + outline.table[0].offset);
      std::fill_n(data, outline.table[0].shape[0], written++);
      writer->publish(outline);
    }
  }

  static bool is_whole(const FrameView& view) {
    const auto data = view.section<std::uint32_t>("words");
    return !data.empty() &&
           std::ranges::all_of(data, [&](auto word) { return word == view.header().sequence; });
  }

  /// The next frame's sequence and missed count.
  std::pair<int, int> next(Reader& reader, Which which = Which::next) {
    if (reader.read(frame, 0s, which) != Status::ok || !is_whole(frame)) {
      return {-1, -1};
    }
    return {frame.header().sequence, frame.missed()};
  }

  Reader open() const { return Reader("front", sandbox.instance()); }
  std::string path() const { return segment_path(segment_name(sandbox.instance(), "front")); }

  Sandbox sandbox;
  std::optional<RingWriter> writer;
  Outline outline;
  std::uint32_t written = 0;
  Frame frame;
};

TEST_F(Ring, AWaitingReaderStartsAtTheFirstFrameAndOthersAtTheNewest) {
  Reader early = open();
  EXPECT_EQ(early.read(frame, 0s), Status::no_daemon);
  start();
  publish(3);
  Reader late = open();
  EXPECT_EQ(next(early), std::pair(0, 0));
  EXPECT_EQ(next(late), std::pair(2, 0));
  EXPECT_EQ(late.read(frame, 1ms), Status::timeout);
  EXPECT_FALSE(frame);
}

TEST_F(Ring, ALappedReaderIsToldExactlyHowManyItMissed) {
  start();
  Reader reader = open();
  publish(10);
  EXPECT_EQ(next(reader), std::pair(7, 7));
  publish(1);
  EXPECT_EQ(next(reader, Which::latest), std::pair(10, 2));
}

TEST_F(Ring, AViewThatIsOverwrittenSaysSoAndCountsAsMissed) {
  start();
  Reader reader = open();
  publish();
  EXPECT_EQ(reader.view([&](const FrameView&) { publish(3); }, 0s), Status::ok);
  EXPECT_EQ(reader.view([&](const FrameView&) { publish(1), writer->begin(); }, 0s), Status::torn);
  EXPECT_EQ(next(reader), std::pair(2, 1));
}

TEST_F(Ring, RacingReadersNeverGetATornFrame) {
  start(3, 20'000);
  constexpr int wanted = 500;
  std::atomic<int> finished = 0;
  const auto read = [&](Reader reader) {
    Frame copy;
    std::uint64_t expected = 0;
    for (int count = 0; count < wanted;) {
      if (reader.read(copy, 100ms) == Status::ok) {
        EXPECT_TRUE(is_whole(copy));
        EXPECT_EQ(copy.header().sequence, expected + copy.missed());
        expected = copy.header().sequence + 1;
        ++count;
      }
    }
    ++finished;
  };
  const std::jthread first(read, open());
  const std::jthread second(read, open());
  while (finished < 2) {
    publish();
  }
}

TEST_F(Ring, AReaderOutlivesARestartWithAnotherSize) {
  start();
  Reader reader = open();
  publish(2);
  writer->begin();  // It ends in the middle of a frame.
  writer.reset();
  EXPECT_EQ(next(reader), std::pair(0, 0));
  EXPECT_EQ(next(reader), std::pair(1, 0));
  EXPECT_EQ(reader.read(frame, 0s), Status::no_daemon);
  start(6, 5000);
  publish(2);
  EXPECT_EQ(next(reader), std::pair(0, 0));
  EXPECT_TRUE(frame.restarted());
  EXPECT_EQ(next(reader), std::pair(1, 0));
  EXPECT_FALSE(frame.restarted());
}

TEST_F(Ring, ACopyOutlivesItsRingAndIsAligned) {
  start();
  publish();
  EXPECT_EQ(open().read(frame, 0s), Status::ok);
  writer.reset();
  EXPECT_TRUE(is_whole(frame));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(frame.section<std::uint32_t>("words").data()) % 64, 0);
  EXPECT_TRUE(frame.section<float>("words").empty());
  EXPECT_TRUE(sandbox.segments().empty());
}

TEST_F(Ring, ReadersCannotWrite) {
  start();
  struct stat file{};
  ASSERT_EQ(::stat(path().c_str(), &file), 0);
  EXPECT_EQ(file.st_mode & 0777U, 0640U);
  const Reader reader = open();
  EXPECT_THAT(read_file("/proc/self/maps"), testing::ContainsRegex("r--s[^\n]*" + path()));
}

TEST_F(Ring, ALeftoverIsNoDaemonWhateverItHolds) {
  start();
  publish();
  const std::string stale = read_file(path());
  writer.reset();
  for (const std::string& content : {std::string(), std::string("short"), stale}) {
    write_file(path(), content);
    std::filesystem::permissions(path(), std::filesystem::perms(0640));
    EXPECT_EQ(open().read(frame, 0s), Status::no_daemon);
    EXPECT_TRUE(list_streams(sandbox.instance()).empty());
  }
}

TEST_F(Ring, ACorruptLiveSegmentGivesErrorsAndNeverAWildRead) {
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 1500; ++round) {
    start(2);
    publish();
    // A byte of the ring's header, or of the frame's header and table.
    const std::size_t at = round % 3 == 0 ? random() % 80 : page_bytes + 64 + random() % 256;
    const auto byte = static_cast<std::uint8_t>(random());
    ASSERT_EQ(::pwrite(Descriptor(::open(path().c_str(), O_WRONLY)).get(), &byte, 1,
                       static_cast<off_t>(at)),
              1);
    try {
      if (open().read(frame, 0s) == Status::ok) {
        EXPECT_LE(frame.section<std::uint32_t>("words").size(), 112);
      }
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 200);
}

TEST_F(Ring, AnotherLayoutVersionIsNamed) {
  start();
  const std::uint32_t version = 9;
  ASSERT_EQ(::pwrite(Descriptor(::open(path().c_str(), O_WRONLY)).get(), &version, 4, 8), 4);
  EXPECT_THAT([&] { open(); }, ThrowsMessage<Error>(HasSubstr("layout version 9")));
}

TEST_F(Ring, NamesCannotLeaveTheirPlace) {
  for (const char* name : {"../x", "a/b", ".lock", "a\nb", "a b"}) {
    EXPECT_THAT([&] { Reader(name, sandbox.instance()); },
                ThrowsMessage<Error>(HasSubstr("not a valid stream name")));
  }
  EXPECT_THROW(Reader("", "a.b"), Error);
  EXPECT_EQ(quote("a\n\"\xFF"), R"("a\x0a\x22\xff")");
}

TEST_F(Ring, AnInstanceHasOneLockWhichOnlyItsOwnerCanOpen) {
  std::optional<InstanceLock> lock(sandbox.instance());
  EXPECT_THAT([&] { InstanceLock{sandbox.instance()}; },
              ThrowsMessage<std::runtime_error>(HasSubstr("another lidard")));
  EXPECT_EQ(std::filesystem::status(segment_path(sandbox.segments().at(0))).permissions(),
            std::filesystem::perms(0600));
  lock.reset();
  EXPECT_NO_THROW(InstanceLock{sandbox.instance()});
}

}  // namespace
}  // namespace lidard::test
