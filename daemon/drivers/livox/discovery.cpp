#include "daemon/drivers/livox/discovery.hpp"

#include "daemon/config/sensor_matcher.hpp"
#include "daemon/net/interfaces.hpp"

namespace lidard::livox {
namespace {

constexpr std::size_t max_sightings = 256;

/// Whether each listed sensor is known to be no Gen1 unit.
bool are_all_gen2(std::span<const SensorConfig> listed, const std::vector<Sighting>& units) {
  const SensorMatcher matcher({listed.begin(), listed.end()});
  return !listed.empty() && std::ranges::all_of(listed, [&](const SensorConfig& sensor) {
    return !may_be_gen1(sensor) || std::ranges::any_of(units, [&](const Sighting& unit) {
      const auto match = matcher.identify({{unit.commands.address}, false, unit.serial});
      return match && match->name == sensor.name && may_be_gen2(sensor);
    });
  });
}

}  // namespace

void Discovery::listen() {
  if (!listeners_.empty()) {
    return;
  }
  const auto heard = [this](const UdpSocket::Received& datagram, const gen1::ControlFrame& frame) {
    if (const std::optional<gen1::Announcement> unit = gen1::parse_announcement(frame)) {
      found_({Generation::first,
              unit->serial,
              unit->device_type,
              {datagram.from.address, gen1::command_port},
              datagram.interface});
    } else {
      counters_->add(Count::bad_control);
    }
  };
  for (UdpSocket& socket : broadcast_sockets(host_, gen1::announcement_port)) {
    listeners_.emplace_back(io_, std::move(socket), counters_, on_gen1_frames(heard));
  }
}

ControlSocket::Handler Discovery::on_answers() {
  return on_gen2_frames(
      [this](const UdpSocket::Received& datagram, const gen2::ControlFrame& frame) {
        if (const auto unit = frame.command == gen2::Command::discovery
                                  ? gen2::parse_identity(frame)
                                  : gen2::parse_read_identity(frame, datagram.from)) {
          found_({Generation::second,
                  unit->serial,
                  unit->device_type,
                  {datagram.from.address, unit->commands.port},
                  datagram.interface});
        }
      });
}

void Discovery::ask(const std::vector<Ipv4>& addresses, bool everywhere) {
  const HostNetwork network = HostNetwork::read();
  const auto ask_each = [&](const ControlSocket& from, const Bytes& question, std::uint16_t port) {
    for (const Ipv4 address : addresses) {
      for (const Path& path : network.paths_to(address, host_)) {
        from.socket().send(question, {address, port}, path);
      }
    }
  };

  // The answer to a discovery is a broadcast, which may not get through. The answer to a read is
  // not.
  if (!reader_) {
    UdpSocket socket({host_.is_loopback() ? host_ : Ipv4{}});
    socket.set_option(IPPROTO_IP, IP_PKTINFO, 1);
    reader_.emplace(io_, std::move(socket), counters_, on_answers());
  }
  const Bytes read = gen2::encode(
      {.sequence = 1,
       .command = gen2::Command::read_keys,
       .payload = gen2::encode_read({gen2::identity_keys.begin(), gen2::identity_keys.end()})});
  for (const char* model : {"Mid-360", "HAP"}) {
    ask_each(*reader_, read, gen2::ports_of(&model_named(model)).commands);
  }

  if (askers_.empty()) {
    for (UdpSocket& socket : broadcast_sockets(host_, gen2::discovery_port)) {
      socket.set_option(SOL_SOCKET, SO_BROADCAST, 1);
      askers_.emplace_back(io_, std::move(socket), counters_, on_answers());
    }
  }
  const Bytes discovery = gen2::encode({.sequence = 1, .command = gen2::Command::discovery});
  ask_each(askers_.front(), discovery, gen2::discovery_port);
  for (const InterfaceAddress& each : network.addresses) {
    const Path path = each.path();
    if (everywhere && !path.host.is_loopback() && (host_.is_any() || path.host == host_)) {
      askers_.front().socket().send(discovery, {{{255, 255, 255, 255}}, gen2::discovery_port},
                                    path);
    }
  }
}

void Discovery::stop_asking() {
  askers_.clear();
  reader_.reset();
}

bool is_of(Generation generation, const Model* model) {
  return as_livox(model) != nullptr && as_livox(model)->generation == generation;
}

bool may_be_gen1(const SensorConfig& sensor) {
  return !sensor.model || is_of(Generation::first, sensor.model);
}

bool may_be_gen2(const SensorConfig& sensor) {
  return sensor.model ? is_of(Generation::second, sensor.model)
                      : sensor.slot == 0 && (!sensor.serial.empty() || sensor.address);
}

std::optional<std::string> failure_of(Generation sought, const std::function<void()>& step) {
  try {
    step();
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    return fmt::format("cannot look for Gen{} units: {}; another driver may be running",
                       sought == Generation::first ? 1 : 2, error.what());
  }
}

Sightings sight_units(Ipv4 host, std::span<const SensorConfig> listed) {
  std::vector<Ipv4> addresses;
  for (const SensorConfig& sensor : listed) {
    if (sensor.address) {
      addresses.push_back(*sensor.address);
    }
  }
  const HostNetwork network = HostNetwork::read();
  std::map<std::pair<std::string, Ipv4>, Sighting> seen;
  boost::asio::io_context io(1);
  Discovery discovery(io, host, std::make_shared<Counters>(), [&](const Sighting& unit) {
    if (seen.size() < max_sightings) {
      Sighting& kept = seen.try_emplace({unit.serial, unit.commands.address}, unit).first->second;
      // Of several interfaces that hear it, one that reaches it counts.
      if (network.path_to(unit.commands.address, host, unit.heard_on)) {
        kept.heard_on = unit.heard_on;
      }
      kept.device_type = kept.device_type == 0 ? unit.device_type : kept.device_type;
    }
  });
  const auto gen1_failure = failure_of(Generation::first, [&] { discovery.listen(); });
  std::optional<std::string> gen2_failure;
  for (int round = 0; round < 4; ++round) {
    gen2_failure = failure_of(Generation::second, [&] { discovery.ask(addresses, true); });
    io.run_for(550ms);
  }

  Sightings sightings;
  for (const auto& [key, unit] : seen) {
    sightings.units.push_back(unit);
  }
  if (gen1_failure && !are_all_gen2(listed, sightings.units)) {
    sightings.failures.push_back(*gen1_failure);
  }
  if (gen2_failure) {
    sightings.failures.push_back(*gen2_failure);
  }
  return sightings;
}

SearchResult describe(const Sightings& sightings) {
  SearchResult result{
      .failures = sightings.failures,
      .ports = fmt::format("{} and {}", gen1::announcement_port, gen2::discovery_port)};
  for (const Sighting& unit : sightings.units) {
    result.units.push_back(
        {unit.serial, unit.commands.address, unit.heard_on,
         unit.model() ? std::string(unit.model()->name)
                      : fmt::format("Model code {}", unit.device_type),
         unit.generation == Generation::second,
         unit.is_hub() ? "List each of its LiDARs by its own serial, which a running lidard logs."
                       : ""});
  }
  return result;
}

}  // namespace lidard::livox
