#include "daemon/net/data_socket.hpp"

namespace lidard {
namespace {

constexpr int wanted_buffer_bytes = 4 << 20;      // The kernel caps it at net.core.rmem_max.
constexpr std::int64_t charge_per_packet = 4096;  // Many network drivers spend a page on each.
constexpr std::int64_t bytes_per_packet = 1480;   // Of a datagram that is sent in fragments.
constexpr int max_calls_per_drain = 64;

UdpSocket bound_to(const Endpoint& local, const UdpSocket* outgoing) {
  UdpSocket socket;
  socket.set_option(IPPROTO_IP, IP_FREEBIND, 1);  // The address may come later.
  if (local.address.is_multicast()) {
    socket.set_option(SOL_SOCKET, SO_REUSEADDR, 1);
    socket.set_option(IPPROTO_IP, IP_MULTICAST_ALL, 0);  // Only what this socket has joined for.
  }
  // A reload may put it in the place of sockets from `socket_for_sender`, which are still there.
  socket.set_option(SOL_SOCKET, SO_REUSEPORT, local.port != 0 ? 1 : 0);
  if (outgoing != nullptr) {
    socket.bind_beside(local, *outgoing);
  } else {
    socket.bind(local);
  }
  socket.set_option(SOL_SOCKET, SO_REUSEPORT, 0);
  return socket;
}

}  // namespace

ReceiveBuffers::ReceiveBuffers() {
  for (std::size_t i = 0; i < count; ++i) {
    Envelope& envelope = envelopes_[i];
    envelope.vector = {payloads_.at<std::byte>(i * stride), stride};
    headers_[i].msg_hdr = {.msg_name = &envelope.sender,
                           .msg_namelen = sizeof(envelope.sender),
                           .msg_iov = &envelope.vector,
                           .msg_iovlen = 1,
                           .msg_control = envelope.control.data(),
                           .msg_controllen = envelope.control.size()};
  }
}

DataSocket::DataSocket(const Endpoint& local, const DataSocket* outgoing)
    : DataSocket(bound_to(local, outgoing ? &outgoing->socket_ : nullptr)) {}

DataSocket::DataSocket(UdpSocket socket) : socket_(std::move(socket)), local_(socket_.local()) {
  socket_.set_option(SOL_SOCKET, SO_RCVBUF, wanted_buffer_bytes);
  socket_.set_option(SOL_SOCKET, SO_TIMESTAMPNS, 1);
  socket_.set_option(SOL_SOCKET, SO_RXQ_OVFL, 1);
  socklen_t size = sizeof(buffer_bytes_);
  ::getsockopt(fd(), SOL_SOCKET, SO_RCVBUF, &buffer_bytes_, &size);
}

Nanos DataSocket::max_drain_interval(std::span<const SensorLimits> sensors) const {
  // For the highest rate, since the return mode can change at any time, and half is spare.
  std::int64_t packets_per_s = 0;
  for (const SensorLimits& sensor : sensors) {
    packets_per_s += sensor.datagrams_per_s * (sensor.sample_bytes / bytes_per_packet + 1);
  }
  return Nanos(1s) * (buffer_bytes_ / charge_per_packet) / packets_per_s / 2;
}

Nanos DataSocket::read_control(msghdr& message, Nanos utc, Counters& counters) {
  for (cmsghdr* item = CMSG_FIRSTHDR(&message); item; item = CMSG_NXTHDR(&message, item)) {
    const ByteSpan data(CMSG_DATA(item), item->cmsg_len - CMSG_LEN(0));
    if (item->cmsg_type == SCM_TIMESTAMPNS) {
      const auto time = load<timespec>(data, 0);
      utc = std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
    } else if (item->cmsg_type == SO_RXQ_OVFL) {
      const auto total = load<std::uint32_t>(data, 0);
      counters.add(Count::socket_overflow, total - std::exchange(overflows_, total));
    }
  }
  return utc;
}

DataSocket::Drained DataSocket::drain(ReceiveBuffers& buffers, Arrival now, Senders& senders) {
  Drained drained;
  const Nanos utc_offset = now.utc - now.steady;
  for (int call = 0; call < max_calls_per_drain && !drained.is_empty; ++call) {
    const int count = std::max(
        0, ::recvmmsg(fd(), buffers.headers_.data(), ReceiveBuffers::count, MSG_DONTWAIT, nullptr));
    const Nanos latest = steady_now();
    for (int i = 0; i < count; ++i) {
      mmsghdr& header = buffers.headers_[i];
      const ReceiveBuffers::Envelope& envelope = buffers.envelopes_[i];
      const Nanos utc = read_control(header.msg_hdr, now.utc, senders.counters());
      // The kernel has replaced both sizes by those that it used.
      header.msg_hdr.msg_namelen = sizeof(envelope.sender);
      header.msg_hdr.msg_controllen = envelope.control.size();
      // The kernel's time is UTC, which may have been stepped since.
      const Nanos steady = std::clamp(utc - utc_offset, last_empty_ - 1ms, latest);
      senders.push({to_endpoint(envelope.sender),
                    local_,
                    {static_cast<const std::uint8_t*>(envelope.vector.iov_base), header.msg_len}},
                   {steady, steady + utc_offset});
    }
    drained.datagrams += count;
    drained.is_empty = std::cmp_less(count, ReceiveBuffers::count);
  }
  if (drained.is_empty) {
    last_empty_ = now.steady;
  }
  return drained;
}

}  // namespace lidard
