#pragma once

#include "daemon/config/config.hpp"

namespace lidard {

/// `lidard doctor`: prints a line for each check of this machine. False if any found a fault.
bool doctor(const Config& config, const std::string& instance);

}  // namespace lidard
