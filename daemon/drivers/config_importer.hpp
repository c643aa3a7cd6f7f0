#pragma once

#include <string>

namespace lidard {

/// The part of a Driver that reads the config files of its maker's own software.
class ConfigImporter {
 public:
  /// A config of ours. Throws std::invalid_argument, with the path and the cause.
  virtual std::string import_config(const std::string& text, const std::string& path) const = 0;

 protected:
  ~ConfigImporter() = default;
};

}  // namespace lidard
