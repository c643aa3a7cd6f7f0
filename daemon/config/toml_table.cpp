#include "daemon/config/toml_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

constexpr std::ptrdiff_t max_dots = 20'000;

[[noreturn]] void fail_at(const toml::source_region& place, const std::string& problem) {
  throw std::invalid_argument(
      one_line(fmt::format("{}:{}: {}", place.path ? *place.path : "", place.begin.line, problem)));
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replaced = diagonal + (c == b[j] ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({replaced, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

std::string advice_for(std::string_view key, const std::vector<std::string_view>& keys) {
  const std::string_view nearest =
      std::ranges::min(keys, {}, [&](std::string_view known) { return edit_distance(key, known); });
  if (edit_distance(key, nearest) <= std::min<std::size_t>(2, key.size() / 2)) {
    return fmt::format("did you mean {}?", quote(nearest));
  }
  return fmt::format("the keys here are {}", fmt::join(keys, ", "));
}

}  // namespace

toml::table parse_toml(std::string_view text, const std::string& path) {
  // toml++ recurses for each part of a dotted key, without a limit.
  if (const auto dots = std::ranges::count(text, '.'); dots > max_dots) {
    throw std::invalid_argument(
        one_line(fmt::format("{} has {} dots, and the limit is {}", path, dots, max_dots)));
  }
  try {
    return toml::parse(text, path);
  } catch (const toml::parse_error& error) {
    fail_at(error.source(), std::string(error.description()));
  }
}

TomlTable::TomlTable(const toml::table& table, const std::vector<std::string_view>& keys)
    : table_(table) {
  for (const auto& [key, value] : table) {
    if (std::ranges::find(keys, key.str()) == keys.end()) {
      const std::string_view shown = key.str().substr(0, 80);
      fail_at(key.source(),
              fmt::format("unknown key {}; {}", quote(shown), advice_for(shown, keys)));
    }
  }
}

void TomlTable::fail(std::string_view key, const std::string& problem) const {
  const toml::node* node = table_.get(key);
  fail_at(node ? node->source() : table_.source(), fmt::format("{}: {}", key, problem));
}

std::optional<std::string> TomlTable::string(std::string_view key) const {
  if (table_.contains(key) && !table_[key].is_string()) {
    fail(key, "must be text in quotes");
  }
  return table_[key].value<std::string>();
}

std::optional<bool> TomlTable::boolean(std::string_view key) const {
  if (table_.contains(key) && !table_[key].is_boolean()) {
    fail(key, "must be true or false, without quotes");
  }
  return table_[key].value<bool>();
}

std::optional<double> TomlTable::number(std::string_view key, double low, double high) const {
  const std::optional<double> value = table_[key].value<double>();
  const bool valid = value && *value >= low && *value <= high;
  if (table_.contains(key) && !valid) {
    fail(key, fmt::format("must be a number from {} to {}, without quotes", low, high));
  }
  return value;
}

std::optional<std::uint32_t> TomlTable::whole(std::string_view key, std::uint32_t low,
                                              std::uint32_t high) const {
  const std::optional<double> value = number(key, low, high);
  if (value && *value != std::floor(*value)) {
    fail(key, "must be a whole number");
  }
  return value ? std::optional(static_cast<std::uint32_t>(*value)) : std::nullopt;
}

std::optional<std::vector<double>> TomlTable::numbers(std::string_view key, double low, double high,
                                                      std::optional<std::size_t> columns) const {
  if (!table_.contains(key)) {
    return std::nullopt;
  }
  if (!table_[key].is_array()) {
    fail(key, "must be a list of numbers in square brackets");
  }
  std::vector<double> values;
  const auto add = [&](const toml::node& item) {
    values.push_back(item.value<double>().value_or(NAN));
    if (std::isnan(values.back()) || values.back() < low || values.back() > high) {
      fail(key,
           fmt::format("each value must be a number from {} to {}, without quotes", low, high));
    }
  };
  for (const toml::node& item : *table_[key].as_array()) {
    if (const toml::array* row = item.as_array(); row && row->size() == columns) {
      for (const toml::node& each : *row) {
        add(each);
      }
    } else {
      add(item);
    }
  }
  return values;
}

std::optional<std::vector<std::string>> TomlTable::texts(
    std::string_view key, const std::function<std::string(const std::string&)>& parse) const {
  if (!table_.contains(key)) {
    return std::nullopt;
  }
  const toml::array* array = table_[key].as_array();
  if (array == nullptr || !(array->empty() || array->is_homogeneous<std::string>())) {
    fail(key, fmt::format(R"(must be a list of names, as in {} = ["a", "b"])", key));
  }
  std::vector<std::string> values;
  try {
    for (const toml::node& item : *array) {
      values.push_back(parse(item.as_string()->get()));
    }
  } catch (const std::invalid_argument& error) {
    fail(key, error.what());
  }
  return values;
}

std::optional<TomlTable> TomlTable::table(std::string_view key,
                                          const std::vector<std::string_view>& keys) const {
  if (!table_.contains(key)) {
    return std::nullopt;
  }
  if (!table_[key].is_table()) {
    fail(key, fmt::format("must be a table, as in {} = {{ {} = ... }}", key, keys.front()));
  }
  return TomlTable(*table_[key].as_table(), keys);
}

std::vector<TomlTable> TomlTable::tables(std::string_view key,
                                         const std::vector<std::string_view>& keys,
                                         const std::string& advice) const {
  std::vector<TomlTable> entries;
  if (!table_.contains(key)) {
    return entries;
  }
  const toml::array* array = table_[key].as_array();
  if (array == nullptr || !(array->empty() || array->is_array_of_tables())) {
    fail(key, advice.empty() ? fmt::format("start each entry with [[{}]], in double brackets", key)
                             : advice);
  }
  for (const toml::node& entry : *array) {
    entries.emplace_back(*entry.as_table(), keys);
  }
  return entries;
}

}  // namespace lidard
