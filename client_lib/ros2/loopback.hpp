#pragma once

namespace lidard::ros2 {

/// Lets a DDS domain that is on the loopback interface reach all addresses of this machine, and
/// still no other machine. Call it before the domain is made.
void reach_own_addresses_by_loopback();

}  // namespace lidard::ros2
