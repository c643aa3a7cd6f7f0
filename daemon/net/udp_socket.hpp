#pragma once

#include <netinet/in.h>

#include <optional>

#include "daemon/base/address.hpp"
#include "daemon/base/bytes.hpp"
#include "shm_protocol/descriptor.hpp"

namespace lidard {

/// A non-blocking IPv4 UDP socket.
class UdpSocket {
 public:
  UdpSocket();
  explicit UdpSocket(const Endpoint& local) : UdpSocket() { bind(local); }

  void set_option(int level, int name, int value) const;
  void set_device(const std::string& interface) const;
  void bind(const Endpoint& local) const;

  /// The same where `other` has that port, perhaps on an address that overlaps.
  void bind_beside(const Endpoint& local, const UdpSocket& other) const;
  /// Joins the group that it is bound to, on the interface of `host`, for one source or for all.
  /// Joining twice does nothing.
  void join(Ipv4 host, std::optional<Ipv4> source = {}) const;

  int fd() const { return fd_.get(); }
  Endpoint local() const;

  /// False if it was not sent, as when the link is down.
  bool send(ByteSpan bytes, const Endpoint& to) const;

  /// Through that interface, whichever one the routing table prefers.
  bool send(ByteSpan bytes, const Endpoint& to, const Path& path) const;

  struct Received {
    Endpoint from;
    Bytes bytes;
    unsigned interface = 0;  ///< That it came through, if the socket has IP_PKTINFO set.
  };
  /// For control traffic. Data goes through DataSocket.
  std::optional<Received> receive() const;

 private:
  Descriptor fd_;
};

Ipv4 address_of(const sockaddr_in& socket_address);
Endpoint to_endpoint(const sockaddr_in& address);

/// The sockets at which broadcasts to a port arrive for a host address; 0.0.0.0 stands for all.
/// Other programs may share them.
std::vector<UdpSocket> broadcast_sockets(Ipv4 host, std::uint16_t port);

/// A socket that gets only what `sender` sends to it. It has the wished port unless another
/// program does, and then any. This user's sockets for other senders can have the same port.
UdpSocket socket_for_sender(const Endpoint& wished, Ipv4 sender);

}  // namespace lidard
