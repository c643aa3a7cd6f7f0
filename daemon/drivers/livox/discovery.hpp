#pragma once

#include <list>

#include "daemon/drivers/connector.hpp"
#include "daemon/drivers/livox/control_handlers.hpp"

namespace lidard::livox {

/// A unit of either generation that has made itself known.
struct Sighting {
  Generation generation;
  std::string serial;
  std::uint8_t device_type;
  Endpoint commands;
  unsigned heard_on = 0;  ///< The index of the interface.

  bool is_hub() const {
    return generation == Generation::first && device_type == gen1::hub_model.device_type;
  }
  const LivoxModel* model() const {
    return is_hub() ? &gen1::hub_model : model_of_code(device_type, generation);
  }
};

/// Hears Gen1 units announce themselves, and asks for Gen2 units, which do not. Neither changes
/// anything in a unit.
class Discovery {
 public:
  using Found = std::function<void(const Sighting&)>;

  Discovery(boost::asio::io_context& io, Ipv4 host, std::shared_ptr<Counters> counters, Found found)
      : io_(io), host_(host), counters_(std::move(counters)), found_(std::move(found)) {}

  /// Listens for Gen1 units from now on. Throws if another program has the port to itself.
  void listen();
  void stop_listening() { listeners_.clear(); }

  /// Asks for Gen2 units at those addresses, and if `everywhere` by broadcast from each of this
  /// machine's that may be used, loopback aside. Throws if another program has the discovery port
  /// to itself; the units at those addresses can then still answer.
  void ask(const std::vector<Ipv4>& addresses, bool everywhere);
  void stop_asking();

 private:
  ControlSocket::Handler on_answers();

  boost::asio::io_context& io_;
  Ipv4 host_;
  std::shared_ptr<Counters> counters_;
  Found found_;
  std::list<ControlSocket> listeners_;
  std::list<ControlSocket> askers_;      ///< On the discovery port.
  std::optional<ControlSocket> reader_;  ///< On a port of its own.
};

bool is_of(Generation generation, const Model* model);

/// A Gen2 unit is taken from whichever host has it, so the config must mean that very unit.
bool may_be_gen2(const SensorConfig& sensor);
bool may_be_gen1(const SensorConfig& sensor);

struct Sightings {
  std::vector<Sighting> units;  ///< By serial, and then by address.
  std::vector<std::string> failures;
};

/// Looks for long enough to hear each unit twice. Gen2 units are asked for at the listed addresses
/// too.
Sightings sight_units(Ipv4 host, std::span<const SensorConfig> listed = {});

/// Runs a step of a Discovery. Gives the message for the user if it fails.
std::optional<std::string> failure_of(Generation sought, const std::function<void()>& step);

/// In the words that the core knows.
SearchResult describe(const Sightings& sightings);

}  // namespace lidard::livox
