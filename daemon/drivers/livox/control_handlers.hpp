// ControlSocket handlers that take frames in the place of bytes.
#pragma once

#include "daemon/drivers/livox/gen1_control.hpp"
#include "daemon/drivers/livox/gen2_control.hpp"
#include "daemon/net/control_socket.hpp"

namespace lidard::livox {

template <class Take>
ControlSocket::Handler on_gen1_frames(Take take) {
  return [take](const UdpSocket::Received& datagram) {
    const std::vector<gen1::ControlFrame> frames = gen1::parse_control(datagram.bytes);
    for (const gen1::ControlFrame& frame : frames) {
      take(datagram, frame);
    }
    return !frames.empty();
  };
}

template <class Take>
ControlSocket::Handler on_gen2_frames(Take take) {
  return [take](const UdpSocket::Received& datagram) {
    const std::optional<gen2::ControlFrame> frame = gen2::parse_control(datagram.bytes);
    if (frame) {
      take(datagram, *frame);
    }
    return frame.has_value();
  };
}

}  // namespace lidard::livox
