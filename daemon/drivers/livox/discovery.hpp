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

  Discovery(boost::asio::io_context& io, Ipv4 host, std::shared_ptr<Counters> counters,
            Found found);

  /// Asks at those addresses, and if `everywhere` by broadcast from each of this machine's that may
  /// be used, loopback aside. Throws if another program has the port to itself.
  void ask(const std::vector<Ipv4>& addresses, bool everywhere);
  /// Frees that port.
  void stop_asking() { askers_.clear(); }

 private:
  boost::asio::io_context& io_;
  Ipv4 host_;
  std::shared_ptr<Counters> counters_;
  Found found_;
  std::list<ControlSocket> listeners_;
  std::list<ControlSocket> askers_;  ///< The last has a port of its own.
};

struct Sightings {
  std::map<std::string, Sighting> units;  ///< By serial.
  std::string gen2_failure;               ///< Empty if Gen2 units could be asked for.
};

/// Looks for long enough to hear each unit twice. Gen2 units are asked for at those addresses too.
Sightings sight_units(Ipv4 host, const std::vector<Ipv4>& addresses = {});

/// The message for what `Discovery::ask` has thrown.
std::string no_gen2_discovery(const std::string& error);

/// In the words that the core knows.
SearchResult describe(const Sightings& sightings);

}  // namespace lidard::livox
