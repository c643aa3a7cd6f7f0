// Every fuzzer's past findings and seeds, and blind mutations of those.
#include "tests/fuzz/fuzzers.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "tests/support/process.hpp"

namespace lidard::test {
namespace {

class Fuzzers : public testing::TestWithParam<const Fuzzer*> {};

TEST_P(Fuzzers, FindNothingInPastFindingsOrNearTheirSeeds) {
  const Fuzzer& fuzzer = *GetParam();
  std::error_code none;
  for (const auto& finding : std::filesystem::directory_iterator(
           std::filesystem::path(FUZZ_FINDINGS) / fuzzer.name, none)) {
    EXPECT_NO_THROW(fuzzer.run(bytes_of(read_file(finding.path())))) << finding.path();
  }
  const std::vector<Bytes> seeds = fuzzer.seeds();
  std::mt19937 random(1);
  for (std::size_t round = 0; round < seeds.size() + 150; ++round) {
    Bytes input = seeds.at(round % seeds.size());
    for (int changes = round < seeds.size() ? 0 : 3; changes > 0; --changes) {
      const std::size_t at = random() % input.size();
      input[at] = static_cast<std::uint8_t>(random());
    }
    ASSERT_NO_THROW(fuzzer.run(input)) << "round " << round;
  }
}

INSTANTIATE_TEST_SUITE_P(Of, Fuzzers, testing::ValuesIn(fuzzers),
                         [](const auto& each) { return std::string(each.param->name); });

}  // namespace
}  // namespace lidard::test
