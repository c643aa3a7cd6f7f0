#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <set>

namespace lidard::livox {

/// Typed access to an object in a vendor's config, which remembers the keys that were asked for.
/// Every error is a std::invalid_argument that names the key.
class VendorObject {
 public:
  using Json = nlohmann::ordered_json;

  /// A byte-order mark and comments are allowed.
  static Json parse(const std::string& text);

  VendorObject(const Json& json, std::string place);

  bool has(const std::string& key) const { return json_->contains(key); }
  /// Nothing for an empty one either.
  std::optional<std::string> text(const std::string& key);
  std::optional<double> number(const std::string& key, double low, double high);
  std::optional<int> code(const std::string& key, int low, int high);
  std::optional<bool> flag(const std::string& key);
  std::vector<std::string> texts(const std::string& key);
  /// One object counts as a list of one.
  std::vector<VendorObject> objects(const std::string& key);

  /// A comment line, if the key is there.
  std::string remark(const std::string& key, std::string_view text);
  /// A comment line for each key that has not been asked for.
  std::string remarks_on_the_rest();

  [[noreturn]] void fail(const std::string& key, const std::string& problem) const;

 private:
  const Json* take(const std::string& key);

  const Json* json_;
  std::string place_;
  std::set<std::string> taken_;
};

}  // namespace lidard::livox
