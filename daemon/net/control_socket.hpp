#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <functional>
#include <memory>
#include <variant>

#include "daemon/assembly/counters.hpp"
#include "daemon/livox/gen1_control.hpp"
#include "daemon/livox/gen2_control.hpp"
#include "daemon/net/udp_socket.hpp"

namespace lidard {

/// Delivers one generation's control frames that arrive at a socket, on the thread that runs `io`.
class ControlSocket {
 public:
  /// Neither may destroy the socket.
  using Handler = std::function<void(Ipv4 sender, const gen1::ControlFrame&)>;
  using Gen2Handler = std::function<void(const Endpoint& sender, const gen2::ControlFrame&)>;

  ControlSocket(boost::asio::io_context& io, UdpSocket socket, std::shared_ptr<Counters> counters,
                std::variant<Handler, Gen2Handler> handler);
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
  std::variant<Handler, Gen2Handler> handler_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();  ///< For completions already queued.
};

}  // namespace lidard
