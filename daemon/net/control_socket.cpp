#include "daemon/net/control_socket.hpp"

namespace lidard {

ControlSocket::ControlSocket(boost::asio::io_context& io, UdpSocket socket,
                             std::shared_ptr<Counters> counters,
                             std::variant<Handler, Gen2Handler> handler)
    : socket_(std::move(socket)),
      watcher_(io, socket_.fd()),
      counters_(std::move(counters)),
      handler_(std::move(handler)) {
  wait();
}

ControlSocket::~ControlSocket() { watcher_.release(); }

void ControlSocket::wait() {
  watcher_.async_wait(
      boost::asio::posix::descriptor_base::wait_read,
      [this, alive = std::weak_ptr(alive_)](const boost::system::error_code& error) {
        if (!error && !alive.expired()) {
          read();
          wait();
        }
      });
}

void ControlSocket::read() {
  // Bounded, so that a flood here leaves time for other sensors' heartbeats.
  for (int i = 0; i < 64; ++i) {
    const auto datagram = socket_.receive();
    if (!datagram) {
      return;
    }
    if (const auto* handler = std::get_if<Gen2Handler>(&handler_)) {
      const std::optional<gen2::ControlFrame> frame = gen2::parse_control(datagram->bytes);
      counters_->add(Count::bad_control, frame ? 0 : 1);
      if (frame) {
        (*handler)(datagram->from, *frame);
      }
      continue;
    }
    const std::vector<gen1::ControlFrame> frames = gen1::parse_control(datagram->bytes);
    counters_->add(Count::bad_control, frames.empty() ? 1 : 0);
    for (const gen1::ControlFrame& frame : frames) {
      std::get<Handler>(handler_)(datagram->from.address, frame);
    }
  }
}

}  // namespace lidard
