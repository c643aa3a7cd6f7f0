#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "shm_protocol/clock.hpp"

namespace lidard::bench {

struct Options {
  double seconds = 10;          ///< For each live measurement.
  std::string device = "host";  ///< Of the live daemon, the stages and convert.
  std::string baseline_kernel;  ///< A path, or empty.
  std::string save_inputs;      ///< A folder, or empty.
};

/// Times, reported in microseconds.
class Samples {
 public:
  void add(Nanos time) { times_.push_back(time); }
  void add(const Samples& more) {
    times_.insert(times_.end(), more.times_.begin(), more.times_.end());
  }
  std::size_t size() const { return times_.size(); }

  double quantile_us(double share) {
    std::ranges::sort(times_);
    return to_seconds(times_.at(static_cast<std::size_t>(share * static_cast<double>(size())))) *
           1e6;
  }
  double median_us() { return quantile_us(0.5); }
  double p99_us() { return quantile_us(0.99); }

 private:
  std::vector<Nanos> times_;
};

/// Each prints a table.
void live(const Options& options);
void kernels(const Options& options);
void stages(const Options& options);
void camera(const Options& options);
void files(const Options& options);
void readers(const Options& options);

}  // namespace lidard::bench
