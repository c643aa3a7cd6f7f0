#pragma once

#include <list>
#include <set>

#include "daemon/net/gen1_link.hpp"
#include "daemon/service/sensor_claims.hpp"
#include "daemon/service/sensors.hpp"

namespace lidard {

/// Hears Gen1 announcements and keeps a link to each unit that is ours. It belongs to the thread
/// that runs `io`.
class Gen1Fleet {
 public:
  Gen1Fleet(boost::asio::io_context& io, Receiver& receiver, Sensors& sensors, SensorClaims& claims,
            Ipv4 host);

  /// After the sensors have been: sends new settings, and leaves the units that are not ours now.
  void reconfigure();

  /// Stops sampling and disconnects, then calls `done`; within half a second.
  void leave(std::function<void()> done);

  std::optional<LinkReport> report(const std::string& name) const;

  /// Adds a problem for each unit that announces itself and gets no link.
  void add_ignored_units(std::vector<Problem>& problems, Nanos now);

 private:
  struct Member {
    std::unique_ptr<Gen1Link> link;
    SensorClaims::Held claims;  ///< While it is not searching.
  };

  struct Ignored {
    std::string text;
    Nanos heard;
  };

  void heard(Ipv4 sender, const gen1::ControlFrame& frame);
  void announced(Ipv4 address, const gen1::Announcement& unit);
  Member* join(const SensorConfig& sensor, const gen1::Announcement& unit);
  std::unique_ptr<Gen1Link> make_link(const SensorConfig& sensor, const gen1::Announcement& unit);
  void sweep();

  boost::asio::io_context& io_;
  Receiver& receiver_;
  Sensors& sensors_;
  SensorClaims& claims_;
  Ipv4 host_;
  std::map<std::string, Member> members_;  ///< By name.
  std::list<ControlSocket> listeners_;
  std::map<std::string, Ignored> ignored_;      ///< By serial.
  std::set<std::string> unknown_models_;        ///< Serials that have been logged.
  std::map<std::string, Nanos> refused_until_;  ///< Units that got no rings, by name.
  Timer sweeper_;
  std::function<void()> left_;
};

}  // namespace lidard
