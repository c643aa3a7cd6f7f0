// The one list of drivers. Outside a maker's own folder, only this file, the simulator and the
// tests may include its headers.
#include "daemon/drivers/livox/driver.hpp"

namespace lidard {

std::span<const Driver* const> drivers() {
  static const std::array all{&livox::driver()};
  return all;
}

}  // namespace lidard
