#include "daemon/net/udp_socket.hpp"

#include <sys/socket.h>

namespace lidard {
namespace {

using PacketInfo = std::array<std::uint8_t, CMSG_SPACE(sizeof(in_pktinfo))>;

sockaddr_in to_socket_address(const Endpoint& endpoint) {
  return {.sin_family = AF_INET,
          .sin_port = htons(endpoint.port),
          .sin_addr = std::bit_cast<in_addr>(endpoint.address)};
}

}  // namespace

Endpoint to_endpoint(const sockaddr_in& address) {
  return {address_of(address), ntohs(address.sin_port)};
}

Ipv4 address_of(const sockaddr_in& socket_address) {
  return std::bit_cast<Ipv4>(socket_address.sin_addr);
}

UdpSocket::UdpSocket() : fd_(::socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  if (!fd_) {
    throw_errno("cannot make a UDP socket");
  }
}

void UdpSocket::set_option(int level, int name, int value) const {
  if (::setsockopt(fd(), level, name, &value, sizeof(value)) != 0) {
    throw_errno("cannot set socket option " + std::to_string(name));
  }
}

void UdpSocket::set_device(const std::string& interface) const {
  if (::setsockopt(fd(), SOL_SOCKET, SO_BINDTODEVICE, interface.c_str(),
                   static_cast<socklen_t>(interface.size())) != 0) {
    throw_errno("cannot confine a socket to " + interface);
  }
}

void UdpSocket::bind(const Endpoint& local) const {
  const sockaddr_in address = to_socket_address(local);
  if (::bind(fd(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) {
    const int code = errno;
    throw_errno("cannot bind UDP " + to_string(local), code);
  }
}

void UdpSocket::bind_beside(const Endpoint& local, const UdpSocket& other) const {
  // Both allow it for just that moment, so that no third program can join them later.
  const auto allow = [&](bool for_all) {
    set_option(SOL_SOCKET, SO_REUSEADDR, for_all || local.address.is_multicast() ? 1 : 0);
    other.set_option(SOL_SOCKET, SO_REUSEADDR,
                     for_all || other.local().address.is_multicast() ? 1 : 0);
  };
  allow(true);
  try {
    bind(local);
  } catch (const std::system_error&) {
    allow(false);
    throw;
  }
  allow(false);
}

void UdpSocket::join(Ipv4 host, std::optional<Ipv4> source) const {
  // As in ip_mreq and ip_mreq_source.
  const Bytes request = source ? pack(local().address, host, *source) : pack(local().address, host);
  if (::setsockopt(fd(), IPPROTO_IP, source ? IP_ADD_SOURCE_MEMBERSHIP : IP_ADD_MEMBERSHIP,
                   request.data(), static_cast<socklen_t>(request.size())) != 0 &&
      errno != EADDRINUSE && errno != EADDRNOTAVAIL) {
    const int code = errno;
    throw_errno("cannot join the group " + to_string(local().address) + " from " + to_string(host),
                code);
  }
}

Endpoint UdpSocket::local() const {
  sockaddr_in address{};
  socklen_t size = sizeof(address);
  ::getsockname(fd(), reinterpret_cast<sockaddr*>(&address), &size);
  return to_endpoint(address);
}

bool UdpSocket::send(ByteSpan bytes, const Endpoint& to) const {
  const sockaddr_in address = to_socket_address(to);
  return ::sendto(fd(), bytes.data(), bytes.size(), 0, reinterpret_cast<const sockaddr*>(&address),
                  sizeof(address)) >= 0;
}

bool UdpSocket::send(ByteSpan bytes, const Endpoint& to, const Path& path) const {
  sockaddr_in address = to_socket_address(to);
  iovec vector{const_cast<std::uint8_t*>(bytes.data()), bytes.size()};
  alignas(cmsghdr) PacketInfo control{};
  const msghdr message{&address, sizeof(address), &vector, 1, control.data(), control.size()};
  const cmsghdr item{CMSG_LEN(sizeof(in_pktinfo)), IPPROTO_IP, IP_PKTINFO};
  const in_pktinfo source{.ipi_ifindex = static_cast<int>(path.interface),
                          .ipi_spec_dst = std::bit_cast<in_addr>(path.host)};
  std::memcpy(control.data(), &item, sizeof(item));
  std::memcpy(&control.at(CMSG_LEN(0)), &source, sizeof(source));
  return ::sendmsg(fd(), &message, 0) >= 0;
}

std::optional<UdpSocket::Received> UdpSocket::receive() const {
  std::array<std::uint8_t, 2048> buffer;
  sockaddr_in address{};
  iovec vector{buffer.data(), buffer.size()};
  alignas(cmsghdr) PacketInfo control{};
  msghdr message{&address, sizeof(address), &vector, 1, control.data(), control.size()};
  const ssize_t length = ::recvmsg(fd(), &message, 0);
  if (length < 0) {
    return std::nullopt;
  }
  return Received{to_endpoint(address), Bytes(buffer.begin(), buffer.begin() + length),
                  static_cast<unsigned>(load<in_pktinfo>(control, CMSG_LEN(0)).ipi_ifindex)};
}

std::vector<UdpSocket> broadcast_sockets(Ipv4 host, std::uint16_t port) {
  // Only a socket on the wildcard address, or on the broadcast address itself, gets broadcasts.
  // A daemon that is kept to loopback takes the second way, and so hears no real network.
  const std::vector<Ipv4> addresses =
      host.is_loopback() ? std::vector{host, Ipv4{{127, 255, 255, 255}}, Ipv4{{255, 255, 255, 255}}}
                         : std::vector{Ipv4{}};
  std::vector<UdpSocket> sockets;
  for (const Ipv4 address : addresses) {
    const UdpSocket& socket = sockets.emplace_back();
    socket.set_option(SOL_SOCKET, SO_REUSEADDR, 1);
    socket.set_option(IPPROTO_IP, IP_PKTINFO, 1);
    if (host.is_loopback()) {
      socket.set_device("lo");
    }
    socket.bind({address, port});
  }
  return sockets;
}

UdpSocket socket_for_sender(const Endpoint& wished, Ipv4 sender) {
  UdpSocket socket;
  socket.set_option(SOL_SOCKET, SO_REUSEPORT, 1);
  try {
    socket.bind(wished);
  } catch (const std::system_error&) {
    socket = UdpSocket({wished.address});
  }
  const sockaddr_in peer = to_socket_address({sender});  // Port 0 stands for all of its ports.
  if (::connect(socket.fd(), reinterpret_cast<const sockaddr*>(&peer), sizeof(peer)) != 0) {
    const int code = errno;
    throw_errno("cannot open a socket for " + to_string(sender), code);
  }
  return socket;
}

}  // namespace lidard
