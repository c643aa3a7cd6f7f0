#include "daemon/commands/import_config.hpp"

#include <fmt/format.h>

#include "daemon/config/config.hpp"
#include "daemon/drivers/config_importer.hpp"
#include "daemon/sensor/driver.hpp"

namespace lidard {

std::string import_config_file(const std::string& path) {
  const std::string text = read_config_file(path);
  std::vector<std::string> reasons;
  for (const ConfigImporter* importer : drivers_with<ConfigImporter>()) {
    try {
      return importer->import_config(text, path);
    } catch (const std::invalid_argument& error) {
      reasons.emplace_back(error.what());
    }
  }
  throw std::invalid_argument(fmt::format("{}", fmt::join(reasons, "; ")));
}

}  // namespace lidard
