// What a Recording writes and deletes.
#include <gmock/gmock.h>
#include <pcap/pcap.h>

#include "daemon/capture/capture.hpp"
#include "daemon/capture/recording.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/traffic.hpp"

namespace lidard::test {
namespace {

namespace fs = std::filesystem;

class RecordedFiles : public testing::Test {
 protected:
  void record(const RecordPlan& plan) const {
    Recording recording(plan);
    recording.describe({{front}});
    for (const Sent& sent : traffic) {
      recording.write(1h + sent.time, {{front.sender.address}, {}, sent.bytes});
    }
    recording.flush();
  }

  /// Those with a number.
  Words parts() const {
    Words names;
    for (const auto& entry : fs::directory_iterator(sandbox.path(""))) {
      if (entry.path().stem().string().starts_with("drive_part")) {
        names.push_back(entry.path());
      }
    }
    std::ranges::sort(names);
    return names;
  }

  Sandbox sandbox;
  std::string path = sandbox.path("drive.pcap");
  UnitFacts front{
      .sender = {{{10, 0, 0, 9}}}, .stored_pose = Pose{1, 2, 3}, .stored_name = "front"};
  Traffic traffic = exact_traffic(2, 1500);
};

TEST_F(RecordedFiles, RotateUnderTheTotalAndNothingElseIsTouched) {
  write_file(path, "not ours");
  for (int start = 0; start < 2; ++start) {
    record({path, 300'000, 1'000'000});
  }
  EXPECT_EQ(read_file(path), "not ours");
  EXPECT_EQ(parts().back(), sandbox.path("drive_part000016.pcap"));
  std::uint64_t total = 0;
  Traffic recorded;
  for (const std::string& part : parts()) {
    EXPECT_LE(fs::file_size(part), 300'000);
    total += fs::file_size(part);
    EXPECT_EQ(Capture({part}).units().at(0).name(), "front");
    std::ranges::copy(read_traffic(part), std::back_inserter(recorded));
  }
  EXPECT_THAT(total, testing::AllOf(testing::Le(1'000'000), testing::Gt(600'000)));
  EXPECT_TRUE(std::ranges::equal(recorded, std::span(traffic).last(recorded.size()), {},
                                 &Sent::bytes, &Sent::bytes));
}

TEST_F(RecordedFiles, AreAllKeptWithoutATotal) {
  write_file(path, "not ours");
  for (int start = 0; start < 2; ++start) {
    record({path, 300'000});
  }
  EXPECT_EQ(parts().size(), 16);
}

TEST_F(RecordedFiles, HaveAListEverySecondAndAtBothEndsAsLibpcapReadsThem) {
  traffic = exact_traffic(2, 6000);
  record({path});
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  const std::unique_ptr<pcap_t, void (*)(pcap_t*)> file(
      ::pcap_open_offline(path.c_str(), error.data()), ::pcap_close);
  ASSERT_TRUE(file) << error.data();
  std::vector<int> lists_after;
  int datagrams = 0;
  pcap_pkthdr* header = nullptr;
  for (const u_char* bytes = nullptr; ::pcap_next_ex(file.get(), &header, &bytes) == 1;) {
    if (bytes[28] == '{') {
      lists_after.push_back(datagrams);
    } else {
      ++datagrams;
    }
  }
  EXPECT_THAT(lists_after, testing::ElementsAre(0, 2500, 5000, 6000));
}

}  // namespace
}  // namespace lidard::test
