#include "daemon/net/data_socket.hpp"

namespace lidard {
namespace {

constexpr int wanted_buffer_bytes = 4 << 20;  // The kernel caps it at net.core.rmem_max.
constexpr int charge_per_datagram = 4096;     // Many network drivers spend a page on each.
constexpr int max_calls_per_drain = 64;

}  // namespace

ReceiveSlots::ReceiveSlots() {
  for (std::size_t i = 0; i < count; ++i) {
    Slot& slot = slots_[i];
    slot.vector = {slot.bytes.data(), slot.bytes.size()};
    headers_[i].msg_hdr = {.msg_name = &slot.sender,
                           .msg_namelen = sizeof(slot.sender),
                           .msg_iov = &slot.vector,
                           .msg_iovlen = 1,
                           .msg_control = slot.control.data(),
                           .msg_controllen = slot.control.size()};
  }
}

DataSocket::DataSocket(const Endpoint& local) {
  socket_.set_option(SOL_SOCKET, SO_RCVBUF, wanted_buffer_bytes);
  socket_.set_option(SOL_SOCKET, SO_TIMESTAMPNS, 1);
  socket_.set_option(SOL_SOCKET, SO_RXQ_OVFL, 1);
  socket_.set_option(IPPROTO_IP, IP_FREEBIND, 1);  // The address may come later.
  if (local.address.is_multicast()) {
    socket_.set_option(SOL_SOCKET, SO_REUSEADDR, 1);
    socket_.set_option(IPPROTO_IP, IP_MULTICAST_ALL, 0);  // Only what this socket has joined for.
  }
  socket_.bind(local);
  local_ = socket_.local();
  socklen_t size = sizeof(buffer_bytes_);
  ::getsockopt(fd(), SOL_SOCKET, SO_RCVBUF, &buffer_bytes_, &size);
}

Nanos DataSocket::patience(std::size_t sensors) const {
  // For the highest rate, since the return mode can change at any time, and half is spare.
  const auto rate = static_cast<std::int64_t>(max_datagrams_per_s * std::max(sensors, 1UL));
  return Nanos(1s) * (buffer_bytes_ / charge_per_datagram) / rate / 2;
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

DataSocket::Drained DataSocket::drain(ReceiveSlots& slots, Arrival now, Senders& senders) {
  Drained drained;
  const Nanos utc_offset = now.utc - now.steady;
  for (int call = 0; call < max_calls_per_drain && !drained.is_empty; ++call) {
    const int count = std::max(
        0, ::recvmmsg(fd(), slots.headers_.data(), ReceiveSlots::count, MSG_DONTWAIT, nullptr));
    const Nanos latest = steady_now();
    for (int i = 0; i < count; ++i) {
      mmsghdr& header = slots.headers_[i];
      const ReceiveSlots::Slot& slot = slots.slots_[i];
      const Nanos utc = read_control(header.msg_hdr, now.utc, senders.counters());
      // The kernel has replaced both sizes by those that it used.
      header.msg_hdr.msg_namelen = sizeof(slot.sender);
      header.msg_hdr.msg_controllen = slot.control.size();
      // The kernel's time is UTC, which may have been stepped since.
      const Nanos steady = std::clamp(utc - utc_offset, last_empty_ - 1ms, latest);
      senders.push({to_endpoint(slot.sender), local_, ByteSpan(slot.bytes).first(header.msg_len)},
                   {steady, steady + utc_offset});
    }
    drained.datagrams += count;
    drained.is_empty = std::cmp_less(count, ReceiveSlots::count);
  }
  if (drained.is_empty) {
    last_empty_ = now.steady;
  }
  return drained;
}

}  // namespace lidard
