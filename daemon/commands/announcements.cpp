#include "daemon/commands/announcements.hpp"

#include "daemon/net/interfaces.hpp"
#include "daemon/net/poller.hpp"
#include "daemon/net/udp_socket.hpp"

namespace lidard {

std::map<std::string, HeardUnit> hear_units(Ipv4 only_host, Nanos duration) {
  constexpr std::size_t max_units = 256;
  const std::vector<InterfaceAddress> addresses = interface_addresses();
  const std::vector<UdpSocket> sockets = broadcast_sockets(only_host, gen1::announcement_port);
  Poller poller;
  for (const UdpSocket& socket : sockets) {
    poller.watch(socket.fd(), true);
  }
  std::map<std::string, HeardUnit> units;
  for (const Nanos end = steady_now() + duration; steady_now() < end && units.size() < max_units;) {
    poller.wait(end);
    for (const UdpSocket& socket : sockets) {
      const UdpSocket::Received datagram = socket.receive().value_or(UdpSocket::Received{});
      for (const gen1::ControlFrame& frame : gen1::parse_control(datagram.bytes)) {
        if (const auto unit = gen1::parse_announcement(frame)) {
          const Ipv4 address = datagram.from.address;
          units[unit->serial] = {address, unit->device_type,
                                 host_address_for(address, only_host, addresses)};
        }
      }
    }
  }
  return units;
}

}  // namespace lidard
