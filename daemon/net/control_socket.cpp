#include "daemon/net/control_socket.hpp"

namespace lidard {

ControlSocket::ControlSocket(boost::asio::io_context& io, UdpSocket socket,
                             std::shared_ptr<Counters> counters, Handler handler)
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
          wait();  // First, so that it goes on after an exception.
          read();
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
    counters_->add(Count::bad_control, handler_(*datagram) ? 0 : 1);
  }
}

}  // namespace lidard
