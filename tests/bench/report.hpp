#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shm_protocol/clock.hpp"

namespace lidard::bench {

/// Times, reported in microseconds.
class Samples {
 public:
  void add(Nanos time) { times_.push_back(time); }
  void add(const Samples& more) {
    times_.insert(times_.end(), more.times_.begin(), more.times_.end());
  }
  std::size_t size() const { return times_.size(); }

  double quantile_us(double share) const;
  double median_us() const { return quantile_us(0.5); }

 private:
  std::vector<Nanos> times_;
};

struct Figure {
  Figure(double amount, std::string in_unit) : value(amount), unit(std::move(in_unit)) {}
  Figure(const Samples& times)
      : value(times.median_us()),
        unit("µs"),
        p99(times.quantile_us(0.99)),
        worst(times.quantile_us(1)) {}

  double value;  ///< Of times, the median.
  std::string unit;
  std::optional<double> p99, worst;
};

/// Measured in the same run, and in the figure's unit.
struct Baseline {
  std::string name;
  double value = 0;
};

struct Target {
  enum Kind { at_most, at_least, ratio_at_most };

  Kind kind;
  double limit;
};

struct Row {
  std::string what;
  std::string size;
  Figure figure;
  std::optional<Baseline> baseline;
  std::optional<Target> target;

  std::optional<double> ratio() const {
    return baseline ? std::optional(figure.value / baseline->value) : std::nullopt;
  }
  /// Nothing without a target, or without the baseline that it needs.
  std::optional<bool> is_met() const;
};

/// Prints each row as it comes, and keeps it for the JSON.
class Report {
 public:
  /// Of the rows that follow.
  void begin(const std::string& part, const std::string& device);
  void add(const Row& row);
  void write_json(const std::string& path, std::uint32_t seed) const;

 private:
  struct Table {
    std::string part, device;
    std::vector<Row> rows;
  };

  std::vector<Table> tables_;
};

}  // namespace lidard::bench
