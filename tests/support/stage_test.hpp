#pragma once

#include <gmock/gmock.h>

#include "kernels/device_choice.hpp"
#include "tests/support/reference.hpp"
#include "tests/support/sandbox.hpp"
#include "tests/support/test_feed.hpp"

namespace lidard::test {

/// For a suite that runs on each of `device_names`.
class StageTest : public testing::TestWithParam<std::string> {
 public:
  static std::string device_of(const testing::TestParamInfo<std::string>& each) {
    return each.param;
  }

 protected:
  static TestFeed feed_for(const TestFeed::Options& options) {
    return TestFeed(options, choose_device(GetParam()).device);
  }

  static Clouds frames_of(const std::vector<Traffic>& traffics, const TestFeed::Options& options) {
    TestFeed feed = feed_for(options);
    feed.play_together(traffics);
    return feed.finish();
  }

  /// The simulated yard, scattered points, and the real captures if they are there.
  static std::vector<Traffic> inputs() {
    std::vector<Traffic> all{exact_traffic(8, 901, 20s, {.dust_share = 0.5}),
                             scattered_traffic(260, 30)};
    for (const char* name : {"captures/tele15.pcap", "captures/horizon.pcap"}) {
      if (const auto path = real_data(name)) {
        all.push_back(read_traffic(*path));
      }
    }
    return all;
  }
};

}  // namespace lidard::test
