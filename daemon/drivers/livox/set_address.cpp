#include "daemon/drivers/livox/set_address.hpp"

#include <arpa/inet.h>

#include <charconv>

#include "daemon/drivers/livox/discovery.hpp"
#include "daemon/net/interfaces.hpp"
#include "daemon/net/poller.hpp"
#include "shm_protocol/names.hpp"

namespace lidard::livox {
namespace {

using gen1::Command;

/// One request at a time to one unit.
class Conversation {
 public:
  Conversation(const Path& path, const Endpoint& unit)
      : socket_({path.host}), unit_(unit), path_(path) {
    poller_.watch(socket_.fd(), true);
  }

  std::uint16_t port() const { return socket_.local().port; }

  /// Both are false if the unit refuses, or never answers.
  bool ask(Command command, const Bytes& payload) {
    ++sequence_;
    return exchange(gen1::encode({gen1::FrameType::request, sequence_, command, payload}),
                    [&](ByteSpan reply) {
                      const std::vector<gen1::ControlFrame> frames = gen1::parse_control(reply);
                      const auto ack = std::ranges::find_if(frames, [&](const auto& each) {
                        return each.type == gen1::FrameType::ack && each.sequence == sequence_;
                      });
                      return ack == frames.end() ? Bytes() : ack->payload;
                    }) == 0;
  }

  bool ask(gen2::Command command, const Bytes& payload) {
    const int result =
        exchange(gen2::encode({.sequence = ++sequence_, .command = command, .payload = payload}),
                 [&](ByteSpan reply) {
                   const std::optional<gen2::ControlFrame> ack = gen2::parse_control(reply);
                   return ack && ack->is_ack && ack->sequence == sequence_ ? ack->payload : Bytes();
                 });
    return result == gen2::accepted || result == gen2::needs_reboot;
  }

 private:
  /// The first byte of the answer, or -1. `answer_in` gives no bytes for anything else.
  int exchange(const Bytes& request, const std::function<Bytes(ByteSpan)>& answer_in) {
    for (int attempt = 0; attempt < 4; ++attempt) {
      socket_.send(request, unit_, path_);
      for (const Nanos end = steady_now() + 500ms; steady_now() < end;) {
        poller_.wait(end);
        const UdpSocket::Received reply = socket_.receive().value_or(UdpSocket::Received{});
        if (const Bytes answer = answer_in(reply.bytes);
            reply.from.address == unit_.address && !answer.empty()) {
          return answer[0];
        }
      }
    }
    return -1;
  }

  UdpSocket socket_;
  Endpoint unit_;
  Path path_;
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

/// Both give true if the unit restarts by itself.
bool store_in_gen1(Conversation& talk, Ipv4 host, const std::string& serial, const Bytes& payload) {
  if (!talk.ask(Command::handshake, pack(host, talk.port(), talk.port(), talk.port()))) {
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
  return restarts;
}

bool store_in_gen2(Conversation& talk, const std::string& serial, const Bytes& payload) {
  if (payload[0] == 0) {
    throw std::invalid_argument(serial + " has no DHCP: give it an address");
  }
  if (!talk.ask(gen2::Command::write_keys,
                gen2::encode_keys(
                    {{gen2::Key::own_address, Bytes(payload.begin() + 1, payload.end())}}))) {
    throw std::runtime_error(serial + " did not take the address");
  }
  return talk.ask(gen2::Command::reboot, pack(std::uint16_t{100}));
}

}  // namespace

std::string set_unit_address(Ipv4 only_host, const AddressChange& change) {
  const std::string serial = change.serial;
  const Bytes payload = address_payload(change);
  const Sightings sightings = sight_units(only_host);
  std::vector<Sighting> units = sightings.units;
  std::erase_if(units,
                [&](const Sighting& each) { return with_head_digit(each.serial) != serial; });
  if (units.empty()) {
    throw std::runtime_error(fmt::format("{} did not announce itself: {}", serial,
                                         sightings.failures.empty()
                                             ? why_unheard(describe(sightings).ports)
                                             : sightings.failures.front()));
  }
  const Sighting& unit = units.front();
  if (units.size() > 1) {
    throw std::runtime_error(
        fmt::format("{} units have the serial {}: connect only one of them", units.size(), serial));
  }
  const HostNetwork network = HostNetwork::read();
  const auto path = network.path_to(unit.commands.address, only_host, unit.heard_on);
  if (!path) {
    throw std::runtime_error(fmt::format("{} is at {}: {}", serial,
                                         to_string(unit.commands.address),
                                         network.explain_unreachable(only_host, unit.heard_on)));
  }
  Conversation talk(*path, unit.commands);
  const bool restarts = unit.generation == Generation::first
                            ? store_in_gen1(talk, path->host, serial, payload)
                            : store_in_gen2(talk, unit.serial, payload);
  return fmt::format("{} has stored {}{}", unit.serial, change.address,
                     restarts ? " and is restarting" : "; power-cycle it to apply that");
}

}  // namespace lidard::livox
