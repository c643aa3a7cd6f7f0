#pragma once

#include <boost/circular_buffer.hpp>
#include <ranges>

#include "daemon/assembly/counters.hpp"
#include "daemon/base/problem_log.hpp"

namespace lidard {

/// Keeps a stream's counters of the last five seconds, to tell a loss that goes on from one stall.
class LossWatch {
 public:
  struct Loss {
    double share;

    Severity severity() const { return share >= 0.1 ? Severity::error : Severity::warning; }
  };

  /// Call it a few times a second.
  void observe(const Counters& counters, Nanos now) {
    if (seconds_.empty() || now - last_ >= 1s) {
      seconds_.push_back(counters.snapshot());
      last_ = now;
    }
  }

  std::uint64_t growth(Count count) const {
    return seconds_.back()[std::to_underlying(count)] - seconds_.front()[std::to_underlying(count)];
  }

  /// Nothing unless `lost` has grown in three of those seconds.
  std::optional<Loss> sustained(Count lost, Count kept) const {
    const auto grows = [index = std::to_underlying(lost)](const auto& pair) {
      return std::get<1>(pair)[index] > std::get<0>(pair)[index];
    };
    if (std::ranges::count_if(std::views::pairwise(seconds_), grows) < 3) {
      return std::nullopt;
    }
    return Loss{static_cast<double>(growth(lost)) /
                static_cast<double>(growth(lost) + growth(kept))};
  }

 private:
  boost::circular_buffer<Counts> seconds_{6};
  Nanos last_{};
};

}  // namespace lidard
