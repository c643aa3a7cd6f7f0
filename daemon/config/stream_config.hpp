#pragma once

#include "daemon/config/config.hpp"
#include "daemon/config/toml_table.hpp"

namespace lidard {

/// The file's [[stream]] entries, checked against the rest of `config`.
std::vector<StreamConfig> read_streams(const TomlTable& root, const Config& config);

}  // namespace lidard
