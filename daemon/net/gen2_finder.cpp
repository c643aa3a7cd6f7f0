#include "daemon/net/gen2_finder.hpp"

#include "daemon/net/interfaces.hpp"

namespace lidard {
namespace {

Bytes discovery_query() {
  return gen2::encode({.sequence = 1, .command = gen2::Command::discovery});
}

}  // namespace

Gen2Finder::Gen2Finder(boost::asio::io_context& io, Ipv4 host,
                       const std::shared_ptr<Counters>& counters, const Found& found)
    : host_(host) {
  for (UdpSocket& socket : broadcast_sockets(host, gen2::discovery_port)) {
    socket.set_option(SOL_SOCKET, SO_BROADCAST, 1);
    sockets_.emplace_back(
        io, std::move(socket), counters,
        ControlSocket::Gen2Handler([found](Ipv4 sender, const gen2::ControlFrame& frame) {
          if (const auto identity = gen2::parse_identity(frame)) {
            found(sender, *identity);
          }
        }));
  }
}

void Gen2Finder::ask(Ipv4 address) const {
  // Only within a subnet of ours, so that the question never goes out by a gateway.
  if (const auto from = host_address_for(address, host_, interface_addresses())) {
    sockets_.front().socket().send_from(*from, discovery_query(), {address, gen2::discovery_port});
  }
}

void Gen2Finder::ask_all() const {
  for (const InterfaceAddress& each : interface_addresses()) {
    if (!each.address.is_loopback() && (host_.is_any() || each.address == host_)) {
      sockets_.front().socket().send_from(each.address, discovery_query(),
                                          {{{255, 255, 255, 255}}, gen2::discovery_port});
    }
  }
}

}  // namespace lidard
