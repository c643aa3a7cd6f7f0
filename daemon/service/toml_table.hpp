#pragma once

#include <toml++/toml.h>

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
  std::optional<TomlTable> table(std::string_view key,
                                 const std::vector<std::string_view>& keys) const;
  std::vector<TomlTable> tables(std::string_view key,
                                const std::vector<std::string_view>& keys) const;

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

  /// At the key's line, or at the table's if it lacks the key.
  [[noreturn]] void fail(std::string_view key, const std::string& problem) const;

 private:
  std::optional<std::string> string(std::string_view key) const;

  const toml::table& table_;
};

/// Throws the same kind of error for text that is not TOML.
toml::table parse_toml(std::string_view text, const std::string& path);

}  // namespace lidard
