#pragma once

#include <sys/socket.h>

#include "daemon/assembly/senders.hpp"
#include "daemon/net/udp_socket.hpp"

namespace lidard {

/// The fixed-stride slots that one recvmmsg call fills. They are few, so they stay in the cache.
class ReceiveSlots {
 public:
  ReceiveSlots();
  ReceiveSlots(const ReceiveSlots&) = delete;
  ReceiveSlots& operator=(const ReceiveSlots&) = delete;

 private:
  friend class DataSocket;
  static constexpr std::size_t count = 32;

  struct alignas(64) Slot {
    iovec vector;
    sockaddr_in sender;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec)) + CMSG_SPACE(4)> control;
    std::array<std::uint8_t, 1440> bytes;  ///< What is cut short here has no valid length either.
  };

  std::array<mmsghdr, count> headers_{};
  std::array<Slot, count> slots_{};
};

/// A socket for sensor data, with the kernel's receive times and overflow count.
class DataSocket {
 public:
  explicit DataSocket(const Endpoint& local);

  int fd() const { return socket_.fd(); }
  std::uint16_t port() const { return local_.port; }
  /// For any thread.
  const UdpSocket& socket() const { return socket_; }

  /// How long the buffer that the kernel granted can safely be left alone.
  Nanos patience(std::size_t sensors) const;

  struct Drained {
    std::size_t datagrams = 0;
    bool is_empty = false;  ///< False when a flood made it stop, so that others get their turn.
  };
  /// `now` is both clocks' reading just before this call.
  Drained drain(ReceiveSlots& slots, Arrival now, Senders& senders);

 private:
  Nanos read_control(msghdr& message, Nanos utc, Counters& counters);

  UdpSocket socket_;
  Endpoint local_;
  int buffer_bytes_ = 0;
  std::uint32_t overflows_ = 0;
  Nanos last_empty_ = steady_now();
};

}  // namespace lidard
