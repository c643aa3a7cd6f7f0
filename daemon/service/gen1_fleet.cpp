#include "daemon/service/gen1_fleet.hpp"

#include <spdlog/spdlog.h>

#include "daemon/net/claim.hpp"
#include "daemon/net/interfaces.hpp"

namespace lidard {
namespace {

using State = gen1::Session::State;

constexpr std::size_t max_distinct_warnings = 256;
constexpr Nanos refusal_time = 30s;

}  // namespace

std::vector<Descriptor> claim_sensors(const Config& config) {
  std::vector<std::string> wanted;
  for (const SensorConfig& sensor : config.sensors) {
    if (!sensor.serial.empty()) {
      wanted.push_back("sensor " + sensor.serial);
    } else if (sensor.address) {
      wanted.push_back("the sensor at " + to_string(*sensor.address));
    }
  }
  if (wanted.empty()) {
    wanted.emplace_back("any sensor that announces itself");
  }
  std::vector<Descriptor> claims;
  for (const std::string& what : wanted) {
    std::optional<Descriptor> held = claim(to_string(config.address) + '/' + what);
    if (!held) {
      throw std::runtime_error("another lidard already takes " + what +
                               ": stop it, or list different sensors in each config");
    }
    claims.push_back(std::move(*held));
  }
  return claims;
}

Gen1Fleet::Gen1Fleet(boost::asio::io_context& io, Receiver& receiver, Sensors& sensors, Ipv4 host)
    : io_(io), receiver_(receiver), sensors_(sensors), host_(host), sweeper_(io, [this] {
        sweep();
      }) {
  for (UdpSocket& socket : announcement_sockets(host)) {
    listeners_.emplace_back(io, std::move(socket), sensors.unowned(),
                            [this](Ipv4 sender, const gen1::ControlFrame& frame) {
                              const auto unit = gen1::parse_announcement(frame);
                              if (!unit) {
                                sensors_.unowned()->add(Count::bad_control);
                                return;
                              }
                              try {
                                announced(sender, *unit);
                              } catch (const std::runtime_error& error) {
                                warn_once(error.what());
                              }
                            });
  }
}

void Gen1Fleet::warn_once(const std::string& message) {
  if (warned_.size() < max_distinct_warnings && warned_.insert(message).second) {
    spdlog::warn("{}", message);
  }
}

void Gen1Fleet::announced(Ipv4 address, const gen1::Announcement& unit) {
  const auto ignore = [&](const std::string& reason) {
    warn_once(fmt::format("ignoring {} at {}: {}", unit.serial, to_string(address), reason));
  };
  const std::optional<SensorConfig> sensor = sensors_.identify(unit.serial, address);
  if (!sensor) {
    ignore("it is not in the config");
    return;
  }
  if (unit.device_type == gen1::hub_device_type) {
    ignore("it is a Hub, which lidard does not drive");
    return;
  }
  const std::vector<InterfaceAddress> addresses = interface_addresses();
  const std::optional<Ipv4> host = host_address_for(address, host_, addresses);
  if (!host) {
    ignore(fmt::format("{} in its subnet; this machine has {}",
                       host_.is_any() ? "give this machine an address"
                                      : to_string(host_) + " is not an address of this machine",
                       to_string(addresses)));
    return;
  }
  Member* member = join(*sensor, address, unit);
  if (member == nullptr) {
    return;
  }
  if (member->claimed != address) {
    std::optional<Descriptor> held = claim(to_string(address));
    // Our own units may have swapped addresses.
    const bool ours = std::ranges::any_of(
        members_, [&](const auto& each) { return each.second.claimed == address; });
    if (held) {
      member->claim = std::move(*held);
      member->claimed = address;
    } else if (!ours) {
      ignore("another lidard has it");
      sweep();
      return;
    }
  }
  member->link->announced({address, *host});
}

/// Null if the unit cannot have its name's link now.
Gen1Fleet::Member* Gen1Fleet::join(const SensorConfig& sensor, Ipv4 address,
                                   const gen1::Announcement& unit) {
  std::erase_if(refused_until_, [](const auto& each) { return each.second < steady_now(); });
  auto found = members_.find(sensor.name);
  if (found != members_.end() && found->second.link->unit().serial != unit.serial) {
    // Another unit at a listed address takes over once the first has gone.
    if (found->second.link->session().state() != State::searching) {
      return nullptr;
    }
    members_.erase(found);
    found = members_.end();
  }
  if (found == members_.end()) {
    if (members_.size() == max_sensors || refused_until_.contains(sensor.name)) {
      return nullptr;
    }
    found = members_.emplace(sensor.name, Member{.link = make_link(sensor, address, unit)}).first;
  }
  return &found->second;
}

std::unique_ptr<Gen1Link> Gen1Fleet::make_link(const SensorConfig& sensor, Ipv4 address,
                                               const gen1::Announcement& unit) {
  const gen1::Model* model = gen1::find_model(unit.device_type);
  if (model == nullptr) {
    warn_once(fmt::format("{} has the unknown model code {}; its timing is taken from its data",
                          unit.serial, unit.device_type));
  } else if (sensor.model && sensor.model->device_type != model->device_type) {
    throw std::runtime_error(fmt::format("ignoring {}: it is a {}, and the config says {}",
                                         unit.serial, model->name, sensor.model->name));
  }
  const std::shared_ptr<Counters> counters = sensors_.counters_for(sensor.name);
  const auto make_feed = [=, this] {
    std::shared_ptr<SensorFeed> feed = sensors_.admit(unit.serial, address, model, counters);
    if (!feed) {
      refused_until_[sensor.name] = steady_now() + refusal_time;
    }
    return feed;
  };
  return std::make_unique<Gen1Link>(io_, receiver_,
                                    Gen1Link::Plan{.name = sensor.name,
                                                   .unit = unit,
                                                   .settings = sensor.settings,
                                                   .bind_address = host_,
                                                   .counters = counters,
                                                   .make_feed = make_feed,
                                                   .at_rest = [this] { sweeper_.set(0ns); }});
}

/// Forgets the links that have ended, or that never came to anything.
void Gen1Fleet::sweep() {
  std::erase_if(members_, [](const auto& each) {
    const Gen1Link& link = *each.second.link;
    return link.session().state() == State::closed ||
           (link.session().state() == State::searching && !link.has_connected());
  });
  if (left_ && members_.empty()) {
    std::exchange(left_, nullptr)();
  }
}

void Gen1Fleet::leave(std::function<void()> done) {
  left_ = std::move(done);
  listeners_.clear();
  for (const auto& [name, member] : members_) {
    member.link->leave();
  }
  sweep();
}

}  // namespace lidard
