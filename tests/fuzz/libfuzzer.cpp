// libFuzzer's entry points. tests/fuzz/run starts this as `lidard-fuzz CORPUS`, whose last part
// names the fuzzer.
#include <spdlog/spdlog.h>

#include <filesystem>

#include "tests/fuzz/fuzzers.hpp"
#include "tests/support/process.hpp"

namespace {

const lidard::test::Fuzzer* chosen = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const std::filesystem::path place = (*argv)[*argc - 1];
  const bool is_corpus = std::filesystem::is_directory(place);
  for (const auto* fuzzer : lidard::test::fuzzers) {
    if (fuzzer->name == (is_corpus ? place : place.parent_path()).filename()) {
      chosen = fuzzer;
    }
  }
  if (chosen == nullptr) {
    throw std::invalid_argument("the last argument must be a folder named for a fuzzer, or in one");
  }
  for (int number = 0;
       const lidard::Bytes& seed : is_corpus ? chosen->seeds() : std::vector<lidard::Bytes>()) {
    lidard::test::write_file(place / fmt::format("seed-{}", number++),
                             std::string(seed.begin(), seed.end()));
  }
  spdlog::set_level(spdlog::level::off);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->run({data, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
