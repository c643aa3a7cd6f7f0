#pragma once

#include "daemon/sensor/driver.hpp"

namespace lidard::livox {

const Driver& driver();

}  // namespace lidard::livox
