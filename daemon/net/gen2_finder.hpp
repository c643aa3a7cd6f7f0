#pragma once

#include <list>

#include "daemon/net/control_socket.hpp"

namespace lidard {

/// Asks for Gen2 units, which do not announce themselves. Asking changes nothing in a unit.
class Gen2Finder {
 public:
  using Found = std::function<void(Ipv4 sender, const gen2::Identity&)>;

  /// Throws if another program has the port to itself.
  Gen2Finder(boost::asio::io_context& io, Ipv4 host, const std::shared_ptr<Counters>& counters,
             const Found& found);

  void ask(Ipv4 address) const;

  /// By broadcast from each of this machine's addresses that may be used, loopback aside.
  void ask_all() const;

 private:
  Ipv4 host_;
  std::list<ControlSocket> sockets_;
};

}  // namespace lidard
