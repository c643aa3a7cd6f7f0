#pragma once

#include <list>
#include <set>

#include "daemon/net/gen2_finder.hpp"
#include "daemon/net/link.hpp"
#include "daemon/net/timer.hpp"
#include "daemon/service/sensor_claims.hpp"
#include "daemon/service/sensors.hpp"

namespace lidard {

/// Hears Gen1 announcements, asks for the listed Gen2 units, and keeps a link to each unit that is
/// ours. It belongs to the thread that runs `io`.
class Fleet {
 public:
  Fleet(boost::asio::io_context& io, Receiver& receiver, Sensors& sensors, SensorClaims& claims,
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
    std::unique_ptr<Link> link;
    SensorClaims::Held claims;  ///< While it is not searching.
  };

  struct Ignored {
    std::string text;
    Nanos heard;
  };

  void heard(const Sighting& unit);
  void take(const Sighting& unit);
  Member* join(const SensorConfig& sensor, const Sighting& unit);
  std::unique_ptr<Link> make_link(const SensorConfig& sensor, const Sighting& unit);
  void seek_gen2();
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
  std::optional<Gen2Finder> finder_;
  std::optional<std::string> finder_failure_;
  Timer seeker_;
  Timer sweeper_;
  bool is_leaving_ = false;
  std::function<void()> left_;
};

}  // namespace lidard
