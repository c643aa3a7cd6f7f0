#include "daemon/net/claim.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

namespace lidard {

std::optional<Descriptor> claim(const std::string& what) {
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length =
      ("lidard/" + what).copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
  if (socket && ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address),
                       static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length)) == 0) {
    return socket;
  }
  if (errno != EADDRINUSE) {
    throw_errno("cannot claim " + what);
  }
  return std::nullopt;
}

}  // namespace lidard
