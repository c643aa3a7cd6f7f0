#pragma once

#include <toml++/toml.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace lidard {

/// Typed access to a TOML table. Every error is a std::invalid_argument that names the file, the
/// line and the key.
class TomlTable {
 public:
  /// Refuses any key that is not among `keys`.
  TomlTable(const toml::table& table, const std::vector<std::string_view>& keys);

  std::optional<bool> boolean(std::string_view key) const;
  std::optional<double> number(std::string_view key, double low, double high) const;
  std::optional<std::uint32_t> whole(std::string_view key, std::uint32_t low,
                                     std::uint32_t high) const;
  /// With `columns`, they may also stand in rows of that many, each in brackets of its own.
  std::optional<std::vector<double>> numbers(std::string_view key, double low, double high,
                                             std::optional<std::size_t> columns = {}) const;
  bool has(std::string_view key) const { return table_.contains(key); }
  bool is_text(std::string_view key) const { return table_[key].is_string(); }
  std::optional<TomlTable> table(std::string_view key,
                                 const std::vector<std::string_view>& keys) const;
  /// `advice` is for a value of another type; by default it asks for [[key]].
  std::vector<TomlTable> tables(std::string_view key, const std::vector<std::string_view>& keys,
                                const std::string& advice = "") const;

  /// Passes the string to `parse`, whose std::invalid_argument gets the place added.
  template <class Parse>
  auto text(std::string_view key, const Parse& parse) const
      -> std::optional<decltype(parse(std::string()))> {
    const std::optional<std::string> value = string(key);
    try {
      return value ? std::optional(parse(*value)) : std::nullopt;
    } catch (const std::invalid_argument& error) {
      fail(key, error.what());
    }
  }

  /// The same for a list.
  std::optional<std::vector<std::string>> texts(
      std::string_view key, const std::function<std::string(const std::string&)>& parse) const;

  /// At the key's line, or at the table's if it lacks the key.
  [[noreturn]] void fail(std::string_view key, const std::string& problem) const;

 private:
  std::optional<std::string> string(std::string_view key) const;

  const toml::table& table_;
};

/// Throws the same kind of error for text that is not TOML.
toml::table parse_toml(std::string_view text, const std::string& path);

}  // namespace lidard
