#include "daemon/drivers/livox/discovery.hpp"

#include "daemon/net/interfaces.hpp"

namespace lidard::livox {

Discovery::Discovery(boost::asio::io_context& io, Ipv4 host, std::shared_ptr<Counters> counters,
                     Found found)
    : io_(io), host_(host), counters_(std::move(counters)), found_(std::move(found)) {
  for (UdpSocket& socket : broadcast_sockets(host, gen1::announcement_port)) {
    listeners_.emplace_back(
        io, std::move(socket), counters_,
        on_gen1_frames([this](Ipv4 sender, const gen1::ControlFrame& frame) {
          if (const std::optional<gen1::Announcement> unit = gen1::parse_announcement(frame)) {
            found_(
                {Generation::first, unit->serial, unit->device_type, {sender, gen1::command_port}});
          } else {
            counters_->add(Count::bad_control);
          }
        }));
  }
}

void Discovery::ask(const std::vector<Ipv4>& addresses, bool everywhere) {
  if (askers_.empty()) {
    const auto heard = [this](const Endpoint& sender, const gen2::ControlFrame& frame) {
      if (const auto unit = frame.command == gen2::Command::discovery
                                ? gen2::parse_identity(frame)
                                : gen2::parse_read_identity(frame, sender)) {
        found_({Generation::second,
                unit->serial,
                unit->device_type,
                {sender.address, unit->commands.port}});
      }
    };
    std::vector<UdpSocket> sockets = broadcast_sockets(host_, gen2::discovery_port);
    sockets.front().set_option(SOL_SOCKET, SO_BROADCAST, 1);
    sockets.emplace_back(Endpoint{host_.is_loopback() ? host_ : Ipv4{}});
    for (UdpSocket& socket : sockets) {
      askers_.emplace_back(io_, std::move(socket), counters_, on_gen2_frames(heard));
    }
  }
  const Bytes discovery = gen2::encode({.sequence = 1, .command = gen2::Command::discovery});
  const Bytes read =
      gen2::encode({.sequence = 1,
                    .command = gen2::Command::read_keys,
                    .payload = gen2::encode_read({gen2::Key::serial, gen2::Key::product})});
  const std::vector<InterfaceAddress> own = interface_addresses();
  for (const Ipv4 address : addresses) {
    // Only within a subnet of ours, so that the question never goes out by a gateway.
    if (const auto from = host_address_for(address, host_, own)) {
      askers_.front().socket().send_from(*from, discovery, {address, gen2::discovery_port});
      // The answer to that is a broadcast, which may not get through.
      for (const LivoxModel* model : {&model_named("Mid-360"), &model_named("HAP")}) {
        askers_.back().socket().send_from(*from, read, {address, gen2::ports_of(model).commands});
      }
    }
  }
  for (const InterfaceAddress& each : own) {
    if (everywhere && !each.address.is_loopback() && (host_.is_any() || each.address == host_)) {
      askers_.front().socket().send_from(each.address, discovery,
                                         {{{255, 255, 255, 255}}, gen2::discovery_port});
    }
  }
}

Sightings sight_units(Ipv4 host, const std::vector<Ipv4>& addresses) {
  constexpr std::size_t max_units = 256;
  boost::asio::io_context io(1);
  Sightings sightings;
  Discovery discovery(io, host, std::make_shared<Counters>(), [&](const Sighting& unit) {
    if (sightings.units.size() < max_units) {
      sightings.units.emplace(unit.serial, unit);
    }
  });
  for (int round = 0; round < 4; ++round) {
    try {
      discovery.ask(addresses, true);
    } catch (const std::runtime_error& error) {
      sightings.gen2_failure = error.what();
    }
    io.run_for(550ms);
  }
  return sightings;
}

SearchResult describe(const Sightings& sightings) {
  SearchResult result{
      .heard_on =
          fmt::format("announcements can be received on UDP port {}", gen1::announcement_port),
      .ports = fmt::format("{} and {}", gen1::announcement_port, gen2::discovery_port)};
  if (!sightings.gen2_failure.empty()) {
    result.failure = no_gen2_discovery(sightings.gen2_failure);
  }
  for (const auto& [serial, unit] : sightings.units) {
    result.units.push_back(
        {serial, unit.commands.address,
         unit.model() ? std::string(unit.model()->name)
                      : fmt::format("Model code {}", unit.device_type),
         unit.generation == Generation::second,
         unit.is_hub() ? "List each of its LiDARs by its own serial, which a running lidard logs."
                       : ""});
  }
  return result;
}

std::string no_gen2_discovery(const std::string& error) {
  return "cannot look for Gen2 units: " + error + "; another driver may be running";
}

}  // namespace lidard::livox
