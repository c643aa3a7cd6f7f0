#pragma once

#include <sys/socket.h>

#include "daemon/assembly/senders.hpp"
#include "daemon/net/udp_socket.hpp"

namespace lidard {

/// What one recvmmsg call fills. Each buffer has room for any datagram, but only the pages that
/// datagrams reach take memory. They are few, so they stay in the cache.
class ReceiveBuffers {
 public:
  ReceiveBuffers();
  ReceiveBuffers(const ReceiveBuffers&) = delete;
  ReceiveBuffers& operator=(const ReceiveBuffers&) = delete;

 private:
  friend class DataSocket;
  static constexpr std::size_t count = 32;

  // The odd part keeps the buffers out of each other's sets of the cache.
  static constexpr std::size_t stride = 65'536 + 64;
  static_assert(stride >= max_udp_payload_bytes);

  struct Envelope {
    iovec vector;
    sockaddr_in sender;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(timespec)) + CMSG_SPACE(4)> control;
  };

  std::array<mmsghdr, count> headers_{};
  std::array<Envelope, count> envelopes_{};
  Pages payloads_{count * stride};
};

/// A socket for sensor data, with the kernel's receive times and overflow count.
class DataSocket {
 public:
  /// `outgoing` is a socket of ours that is about to be closed, and may be in the way until then.
  explicit DataSocket(const Endpoint& local, const DataSocket* outgoing = nullptr);
  /// From a socket that is bound already.
  explicit DataSocket(UdpSocket socket);

  int fd() const { return socket_.fd(); }
  const Endpoint& local() const { return local_; }
  std::uint16_t port() const { return local_.port; }
  /// For any thread.
  const UdpSocket& socket() const { return socket_; }

  /// How long the buffer that the kernel granted can safely be left alone.
  Nanos max_drain_interval(std::span<const SensorLimits> sensors) const;

  struct Drained {
    std::size_t datagrams = 0;
    bool is_empty = false;  ///< False when a flood made it stop, so that others get their turn.
  };
  /// `now` is both clocks' reading just before this call.
  Drained drain(ReceiveBuffers& buffers, Arrival now, Senders& senders);

 private:
  Nanos read_control(msghdr& message, Nanos utc, Counters& counters);

  UdpSocket socket_;
  Endpoint local_;
  int buffer_bytes_ = 0;
  std::uint32_t overflows_ = 0;
  Nanos last_empty_ = steady_now();
};

}  // namespace lidard
