// The main function of each suite.
#include <gmock/gmock.h>

#include <cstdlib>

namespace {

/// A machine that lacks what a test needs must not pass for one on which the test holds.
class FailSkippedTests final : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    if (test.result()->Skipped()) {
      ADD_FAILURE() << "CI is set, so no test may be skipped";
    }
  }
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  if (const char* ci = ::secure_getenv("CI"); ci != nullptr && *ci != '\0') {
    testing::UnitTest::GetInstance()->listeners().Append(new FailSkippedTests);
  }
  return RUN_ALL_TESTS();
}
