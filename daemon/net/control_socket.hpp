#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <functional>
#include <memory>

#include "daemon/assembly/counters.hpp"
#include "daemon/net/udp_socket.hpp"

namespace lidard {

/// Delivers the control datagrams that arrive at a socket, on the thread that runs `io`.
class ControlSocket {
 public:
  /// False if the datagram is malformed, in which case it is counted. It may not destroy the
  /// socket.
  using Handler = std::function<bool(const UdpSocket::Received& datagram)>;

  ControlSocket(boost::asio::io_context& io, UdpSocket socket, std::shared_ptr<Counters> counters,
                Handler handler);
  ControlSocket(const ControlSocket&) = delete;
  ControlSocket& operator=(const ControlSocket&) = delete;
  ~ControlSocket();

  const UdpSocket& socket() const { return socket_; }

 private:
  void wait();
  void read();

  UdpSocket socket_;
  boost::asio::posix::stream_descriptor watcher_;
  std::shared_ptr<Counters> counters_;
  Handler handler_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();  ///< For completions already queued.
};

}  // namespace lidard
