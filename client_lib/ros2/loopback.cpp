// Fast DDS names only this machine's outer addresses, and Cyclone on loopback sends only within the
// subnet that getifaddrs gives for it. So this program's getifaddrs gives loopback no netmask,
// which Cyclone takes for a subnet of all addresses. Cyclone then sends from 127.0.0.1, and the
// kernel lets that source reach just this machine's addresses, also those that come later.
//
// Cyclone's own settings cannot do that. With a second interface it serves any machine that asks,
// and with an external address it is out of reach for other Cyclone nodes on loopback.
#include "client_lib/ros2/loopback.hpp"

#include <dlfcn.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <atomic>

namespace {

std::atomic<bool> loopback_has_every_address = false;

}  // namespace

void lidard::ros2::reach_own_addresses_by_loopback() { loopback_has_every_address = true; }

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
extern "C" [[gnu::visibility("default")]] int getifaddrs(ifaddrs** list) noexcept {
  const int result =
      reinterpret_cast<decltype(&getifaddrs)>(::dlsym(RTLD_NEXT, "getifaddrs"))(list);
  for (ifaddrs* entry = result == 0 && loopback_has_every_address ? *list : nullptr;
       entry != nullptr; entry = entry->ifa_next) {
    if ((entry->ifa_flags & IFF_LOOPBACK) != 0) {
      entry->ifa_netmask = nullptr;
    }
  }
  return result;
}
