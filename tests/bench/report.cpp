#include "tests/bench/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "client_lib/export/output_file.hpp"

namespace lidard::bench {
namespace {

constexpr std::string_view columns = "{:<38}{:<20}{:>14}{:>9}{:>9}  {:<26}{:>7}  {}\n";

std::string number(std::optional<double> value) {
  if (!value) {
    return "";
  }
  return *value >= 100 ? fmt::format("{:.0f}", *value) : fmt::format("{:.3g}", *value);
}

std::string text_of(const Target& target) {
  return std::array{"≤ ", "≥ ", "ratio ≤ "}.at(target.kind) + number(target.limit);
}

template <class Value>
nlohmann::ordered_json or_null(const std::optional<Value>& value) {
  return value ? nlohmann::ordered_json(*value) : nullptr;
}

}  // namespace

double Samples::quantile_us(double share) const {
  std::vector<Nanos> sorted = times_;
  std::ranges::sort(sorted);
  const auto place = static_cast<std::size_t>(share * static_cast<double>(size()));
  return to_seconds(sorted.at(std::min(place, size() - 1))) * 1e6;
}

std::optional<bool> Row::is_met() const {
  if (!target || (target->kind == Target::ratio_at_most && !baseline)) {
    return std::nullopt;
  }
  const double value = target->kind == Target::ratio_at_most ? *ratio() : figure.value;
  return target->kind == Target::at_least ? value >= target->limit : value <= target->limit;
}

void Report::begin(const std::string& part, const std::string& device) {
  tables_.push_back({part, device});
  fmt::print("\n");
  fmt::print(columns, device.empty() ? part : part + ", device " + device, "size", "figure", "p99",
             "worst", "baseline", "ratio", "target");
}

void Report::add(const Row& row) {
  tables_.back().rows.push_back(row);
  const std::optional<bool> is_met = row.is_met();
  const std::string verdict = is_met.value_or(true) ? "" : "  MISSED";
  fmt::print(columns, "  " + row.what, row.size, number(row.figure.value) + ' ' + row.figure.unit,
             number(row.figure.p99), number(row.figure.worst),
             row.baseline ? number(row.baseline->value) + ' ' + row.baseline->name : "",
             number(row.ratio()), is_met ? text_of(*row.target) + verdict : "");
}

void Report::write_json(const std::string& path, std::uint32_t seed) const {
  auto rows = nlohmann::ordered_json::array();
  for (const Table& table : tables_) {
    for (const Row& row : table.rows) {
      const auto& [what, size, figure, baseline, target] = row;
      rows.push_back(
          {{"part", table.part},
           {"device", table.device},
           {"what", what},
           {"size", size},
           {"figure", figure.value},
           {"unit", figure.unit},
           {"p99", or_null(figure.p99)},
           {"worst", or_null(figure.worst)},
           {"baseline", or_null(baseline ? std::optional(baseline->name) : std::nullopt)},
           {"baseline_figure", or_null(baseline ? std::optional(baseline->value) : std::nullopt)},
           {"ratio", or_null(row.ratio())},
           {"target", or_null(target ? std::optional(text_of(*target)) : std::nullopt)},
           {"met", or_null(row.is_met())}});
    }
  }
  OutputFile file(path);
  file.append(nlohmann::ordered_json{{"seed", seed}, {"rows", rows}}.dump(1) + '\n');
  file.commit();
}

}  // namespace lidard::bench
