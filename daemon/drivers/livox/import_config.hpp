#pragma once

#include <string>

namespace lidard::livox {

/// `lidard import-config`: TOML for one of the vendor's Gen1, Hub or Gen2 JSON files. Throws
/// std::invalid_argument, with the path and the key.
std::string import_config(const std::string& json, const std::string& path);

}  // namespace lidard::livox
