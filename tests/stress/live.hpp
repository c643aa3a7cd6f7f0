// The two ends of a running daemon: units that sign their points, and readers that check them.
#pragma once

#include <gtest/gtest.h>

#include <thread>

#include "daemon/assembly/vitals.hpp"
#include "tests/support/live_sources.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {

/// At that host of the sandbox. Its entry in a config is named "sHOST".
sim::UnitPlan signing_unit(const Sandbox& sandbox, int host, const std::string& model);
std::string entry_for(const sim::UnitPlan& unit);
std::string name_of(const sim::UnitPlan& unit);

/// Reads a stream on a thread, and fails the test for any frame that is torn, wrong or out of
/// order.
class Witness {
 public:
  struct Tally {
    std::uint64_t frames = 0, missed = 0, restarts = 0, epochs = 0, datagrams = 0, lost = 0;
    std::uint64_t total_datagrams = 0;   ///< As of the last frame.
    std::uint64_t missed_datagrams = 0;  ///< In frames that it was told it missed, or were dropped.
    std::uint32_t flags = 0;             ///< That any frame had.
  };

  /// Stages that move points leave no signatures.
  enum class Points { as_sent, moved };

  Witness(const Sandbox& sandbox, const std::string& stream, Points points = Points::as_sent);
  Tally tally() const { return tally_.get(); }
  /// Waits for that many frames more.
  bool sees_frames(std::uint64_t count = 1) const;

 private:
  Shared<Tally> tally_;
  std::jthread thread_;
};

/// Fails the test if the process holds more than it did, beyond what an allocator keeps.
void expect_flat(const Footprint& before, pid_t pid, double spare_mib = 2);

/// A counter from the totals that a daemon logs as it ends.
std::uint64_t total_in(const std::string& log, const std::string& stream, Count count);

/// The datagrams that it counted as dropped on this machine.
std::uint64_t dropped_in(const std::string& log, const std::string& stream);

std::size_t count_of(const std::string& part, const std::string& text);

}  // namespace lidard::test
