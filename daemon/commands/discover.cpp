#include "daemon/commands/discover.hpp"

#include <fmt/core.h>

#include <charconv>

#include "daemon/commands/announcements.hpp"
#include "daemon/net/poller.hpp"
#include "daemon/net/udp_socket.hpp"
#include "daemon/service/config.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

using gen1::Command;

constexpr std::string_view why_unheard =
    "a unit that a running lidard or another host has taken does not announce itself; otherwise "
    "check the cable, the power, and that the firewall lets in UDP broadcasts to port 55000";

/// One request at a time to one unit.
class Conversation {
 public:
  Conversation(Ipv4 host, Ipv4 unit) : socket_({host}), unit_{unit, gen1::command_port} {
    poller_.watch(socket_.fd(), true);
  }

  std::uint16_t port() const { return socket_.local().port; }

  /// False if the unit refuses, or never answers.
  bool ask(Command command, const Bytes& payload) {
    const gen1::ControlFrame request{gen1::FrameType::request, ++sequence_, command, payload};
    for (int attempt = 0; attempt < 4; ++attempt) {
      socket_.send(gen1::encode(request), unit_);
      for (const Nanos end = steady_now() + 500ms; steady_now() < end;) {
        poller_.wait(end);
        const UdpSocket::Received reply = socket_.receive().value_or(UdpSocket::Received{});
        for (const gen1::ControlFrame& ack : gen1::parse_control(reply.bytes)) {
          if (reply.from.address == unit_.address && ack.type == gen1::FrameType::ack &&
              ack.sequence == sequence_ && !ack.payload.empty()) {
            return ack.payload[0] == 0;
          }
        }
      }
    }
    return false;
  }

 private:
  UdpSocket socket_;
  Endpoint unit_;
  Poller poller_;
  std::uint16_t sequence_ = 0;
};

Bytes address_payload(const AddressChange& change) {
  if (change.address == "dhcp") {
    return Bytes(13);
  }
  const std::size_t slash = change.address.find('/');
  const Ipv4 address = parse_ipv4(change.address.substr(0, slash));
  const std::string digits = slash == std::string::npos ? "24" : change.address.substr(slash + 1);
  unsigned bits = 0;
  const char* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, bits).ptr != end || bits < 8 || bits > 30) {
    throw std::invalid_argument(quote(change.address) + " needs a prefix from /8 to /30");
  }
  // An address that no host can have would put the unit out of reach for good.
  const std::uint32_t mask = htonl(~0U << (32 - bits));
  const auto number = std::bit_cast<std::uint32_t>(address);
  if ((number & ~mask) == 0 || (number & ~mask) == ~mask || address.octets[0] == 0 ||
      address.is_loopback() || address.octets[0] >= 224) {
    throw std::invalid_argument(quote(change.address) + " is not an address that a unit can have");
  }
  const Ipv4 gateway = change.gateway.value_or(std::bit_cast<Ipv4>((number & mask) | htonl(1)));
  return pack(std::uint8_t{1}, address, mask, gateway);
}

}  // namespace

void discover(Ipv4 only_host) {
  const auto units = hear_units(only_host, hearing_time);
  if (units.empty()) {
    throw std::runtime_error(fmt::format("no unit announced itself: {}", why_unheard));
  }
  for (const auto& [serial, unit] : units) {
    const Model* model = find_model(unit.device_type, Generation::first);
    fmt::print("# {} at {}{}\n[[sensor]]\nname = \"{}\"\nserial = \"{}\"\n\n",
               model ? std::string(model->name) : fmt::format("Model code {}", unit.device_type),
               to_string(unit.address),
               unit.host ? "" : "; out of reach until this machine has an address in its subnet",
               serial, serial);
  }
}

void set_unit_address(Ipv4 only_host, const AddressChange& change) {
  const std::string serial = full_serial(change.serial);
  const Bytes payload = address_payload(change);
  const auto units = hear_units(only_host, hearing_time);
  const auto found = units.find(serial);
  if (found == units.end()) {
    throw std::runtime_error(fmt::format("{} did not announce itself: {}", serial, why_unheard));
  }
  const HeardUnit& unit = found->second;
  if (!unit.host) {
    throw std::runtime_error(
        fmt::format("{} is at {}: first give this machine an address in that subnet", serial,
                    to_string(unit.address)));
  }
  Conversation talk(*unit.host, unit.address);
  if (!talk.ask(Command::handshake, pack(*unit.host, talk.port(), talk.port(), talk.port()))) {
    throw std::runtime_error(serial + " does not accept the handshake");
  }
  const bool stored = talk.ask(Command::set_ip, payload);
  const bool restarts = stored && talk.ask(Command::reboot, pack(std::uint16_t{100}));
  if (!restarts) {
    talk.ask(Command::disconnect, {});
  }
  if (!stored) {
    throw std::runtime_error(serial +
                             " did not take the address; a Mid-40 takes only 192.168.1.11 "
                             "to .80, and a Mid-100's other heads .81 to .150 and .151 to .220");
  }
  fmt::print(stderr, "{} has stored {}{}\n", serial, change.address,
             restarts ? " and is restarting" : "; power-cycle it to apply that");
}

}  // namespace lidard
