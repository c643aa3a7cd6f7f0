#include <gmock/gmock.h>

#include "daemon/net/interfaces.hpp"

namespace lidard {
namespace {

class Paths : public testing::Test {
 protected:
  /// Such as "10.0.0.1 on 2;" for each.
  std::string paths_to(const char* unit, const char* only = "0.0.0.0") const {
    std::string text;
    for (const Path& path : network.paths_to(parse_ipv4(unit), parse_ipv4(only))) {
      text += to_string(path.host) + " on " + std::to_string(path.interface) + ";";
    }
    return text;
  }

  HostNetwork network{{{"lo", {parse_ipv4("127.0.0.1"), 8}, 1},
                       {"wide", {parse_ipv4("10.0.0.1"), 8}, 2},
                       {"narrow", {parse_ipv4("10.1.1.50"), 24}, 3},
                       {"lone", {parse_ipv4("172.16.0.5"), 32}, 4}},
                      {{4, {parse_ipv4("172.16.0.12"), 32}}, {3, {parse_ipv4("10.1.1.0"), 24}}}};
};

TEST_F(Paths, EachInterfaceWithTheSubnetOrARouteIsOne) {
  EXPECT_EQ(paths_to("10.1.1.12"), "10.1.1.50 on 3;10.0.0.1 on 2;");
  EXPECT_EQ(paths_to("172.16.0.12"), "172.16.0.5 on 4;");
  EXPECT_EQ(paths_to("172.16.0.13"), "");
  EXPECT_EQ(paths_to("11.1.1.12"), "");
}

TEST_F(Paths, AGivenAddressIsTheOnlyOneUsed) {
  EXPECT_EQ(paths_to("10.1.1.12", "10.0.0.1"), "10.0.0.1 on 2;");
  EXPECT_EQ(paths_to("127.3.0.2", "127.3.0.1"), "127.3.0.1 on 1;");
  EXPECT_EQ(paths_to("10.1.1.12", "127.0.0.1"), "");
}

TEST_F(Paths, AUnitIsReachedWhereItIsHeard) {
  const Ipv4 unit = parse_ipv4("10.1.1.12");
  EXPECT_EQ(network.path_to(unit, {}, 2), (Path{parse_ipv4("10.0.0.1"), 2}));
  EXPECT_EQ(network.path_to(unit, {}, 4), std::nullopt);
}

}  // namespace
}  // namespace lidard
