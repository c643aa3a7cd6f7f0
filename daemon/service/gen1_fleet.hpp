#pragma once

#include <list>
#include <set>

#include "daemon/net/gen1_link.hpp"
#include "daemon/service/sensors.hpp"

namespace lidard {

/// Throws if another daemon serves a sensor that this config would take.
std::vector<Descriptor> claim_sensors(const Config& config);

/// Hears Gen1 announcements and keeps a link to each unit that is ours. It belongs to the thread
/// that runs `io`.
class Gen1Fleet {
 public:
  Gen1Fleet(boost::asio::io_context& io, Receiver& receiver, Sensors& sensors, Ipv4 host);

  /// Stops sampling and disconnects, then calls `done`; within half a second.
  void leave(std::function<void()> done);

 private:
  struct Member {
    Ipv4 claimed;
    Descriptor claim;
    std::unique_ptr<Gen1Link> link;
  };

  void announced(Ipv4 address, const gen1::Announcement& unit);
  Member* join(const SensorConfig& sensor, Ipv4 address, const gen1::Announcement& unit);
  std::unique_ptr<Gen1Link> make_link(const SensorConfig& sensor, Ipv4 address,
                                      const gen1::Announcement& unit);
  void sweep();
  void warn_once(const std::string& message);

  boost::asio::io_context& io_;
  Receiver& receiver_;
  Sensors& sensors_;
  Ipv4 host_;
  std::map<std::string, Member> members_;  ///< By name.
  std::list<ControlSocket> listeners_;
  std::set<std::string> warned_;
  std::map<std::string, Nanos> refused_until_;  ///< Units that got no rings, by name.
  Timer sweeper_;
  std::function<void()> left_;
};

}  // namespace lidard
