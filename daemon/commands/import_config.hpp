#pragma once

#include <string>

namespace lidard {

/// `lidard import-config`: a config of ours for one of a maker's. Throws std::invalid_argument.
std::string import_config_file(const std::string& path);

}  // namespace lidard
