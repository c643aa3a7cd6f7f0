// Real captures through each interface, against figures that others computed.
#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "tests/support/cloud.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

using testing::HasSubstr;

struct Known {
  std::string file;
  std::string datagrams;
  std::array<std::int64_t, 4> sums;  ///< x, y and z in mm, and reflectivity.
  std::vector<std::uint32_t> frame_sizes;
};

const std::vector<Known> captures{{"captures/tele15.pcap",
                                   "datagrams=926 imu_samples=74",
                                   {2063427560, -4909807, 3696567, 4358573},
                                   {96, 23991, 23980, 24082, 16695}},
                                  {"captures/horizon.pcap",
                                   "datagrams=252",
                                   {133190971, -10093233, 11603771, 1351191},
                                   {9885, 14082}}};

/// Livox Viewer's export, which stamps each point with its datagram's time.
Points viewer_points() {
  std::ifstream file(*real_data("captures/horizon.viewer.csv"));
  std::string row;
  std::getline(file, row);
  Points points;
  for (int index = 0; std::getline(file, row); ++index) {
    Words cells;
    std::istringstream fields(row);
    for (std::string cell; std::getline(fields, cell, ',');) {
      cells.push_back(cell);
    }
    const Point point{std::stod(cells[8]),
                      std::stod(cells[9]),
                      std::stod(cells[10]),
                      std::stod(cells[11]),
                      std::stoll(cells[7]) + std::llround(index % 96 * 1e9 / 240'000),
                      std::stoi(cells[12]),
                      index % 6};
    if (point.x != 0 || point.y != 0 || point.z != 0) {
      points.push_back(point);
    }
  }
  return points;
}

Points as_floats(Points points) {
  for (Point& p : points) {
    for (double* coordinate : {&p.x, &p.y, &p.z}) {
      *coordinate = static_cast<float>(*coordinate);
    }
  }
  return points;
}

class RealCaptures : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!real_data("")) {
      GTEST_SKIP() << "LIDARD_TEST_DATA is not set";
    }
  }

  static void expect_known(const Clouds& frames, const std::string& log, const Known& known) {
    EXPECT_EQ(each(frames, &lidard_frame_header::points), known.frame_sizes);
    std::array<std::int64_t, 4> sums{};
    for (const Point& p : joined(frames)) {
      sums = {sums[0] + std::llround(p.x * 1000), sums[1] + std::llround(p.y * 1000),
              sums[2] + std::llround(p.z * 1000), sums[3] + std::llround(p.intensity)};
    }
    EXPECT_EQ(sums, known.sums);
    EXPECT_THAT(log, HasSubstr(known.datagrams));
    EXPECT_THAT(log, testing::Not(HasSubstr("lost=")));
    if (known.file.ends_with("horizon.pcap")) {
      EXPECT_EQ(difference(as_floats(joined(frames)), as_floats(viewer_points()), 0), "");
    }
  }

  static void expect_device(const Clouds& frames) {
    for (const Cloud& frame : frames) {
      EXPECT_EQ((frame.header.flags & LIDARD_FRAME_OPENCL) != 0, GetParam() != "host");
    }
  }
};

INSTANTIATE_TEST_SUITE_P(On, RealCaptures, testing::ValuesIn(device_names()),
                         [](const auto& each) { return each.param; });

TEST_P(RealCaptures, ThroughConvert) {
  for (const Known& known : captures) {
    const Sandbox sandbox;
    const std::string out = sandbox.path("out.csv");
    const Outcome outcome =
        run({"lidard", "convert", *real_data(known.file), out, "--device", GetParam()});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    expect_known(parse_csv(out), outcome.err, known);
  }
}

TEST_P(RealCaptures, OverUdpToAReader) {
  for (const Known& known : captures) {
    const Sandbox sandbox;
    Reader reader("", sandbox.instance());
    const auto daemon = sandbox.start_listener("", {"--device", GetParam()});
    send_traffic(read_traffic(*real_data(known.file)), sandbox.address(2), sandbox.data_port());
    const Clouds frames = read_clouds(reader, known.frame_sizes.size());
    EXPECT_EQ(reader.stream(), to_string(sandbox.address(2)));
    EXPECT_EQ(daemon->terminate(), 0);
    expect_known(frames, daemon->err(), known);
    expect_device(frames);
  }
}

TEST_P(RealCaptures, ReplayedAtAnySpeed) {
  for (const char* speed : {"1", "1000"}) {
    for (const Known& known : captures) {
      const Sandbox sandbox;
      Reader reader("", sandbox.instance());
      Process daemon(sandbox.daemon_command(
          "", {"--device", GetParam(), "--replay", *real_data(known.file), "--speed", speed}));
      const Clouds frames = read_clouds(reader, known.frame_sizes.size());
      EXPECT_EQ(daemon.wait(), 0);
      expect_known(frames, daemon.err(), known);
      expect_device(frames);
    }
  }
}

TEST_P(RealCaptures, TheTele15sConditionsAreReportedInWords) {
  const Sandbox sandbox;
  const Outcome outcome = run(sandbox.daemon_command(
      "", {"--device", GetParam(), "--replay", *real_data(captures[0].file)}));
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("window is dirty"), HasSubstr("fan warning"),
                                          HasSubstr("clock is synced by PTP")));
}

}  // namespace
}  // namespace lidard::test
