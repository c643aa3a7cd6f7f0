#pragma once

#include <list>
#include <set>

#include "daemon/net/link.hpp"
#include "daemon/net/timer.hpp"
#include "daemon/service/sensor_claims.hpp"
#include "daemon/service/sensors.hpp"

namespace lidard {

/// Keeps a link to each unit that is ours. It belongs to the thread that runs `io`.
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
    Nanos since;
    SensorClaims::Held claims;  ///< While it is not searching.
  };

  struct Ignored {
    std::string text;
    Nanos heard;
  };

  void heard(const Sighting& unit);
  void take(Sighting unit);
  void ignore(const std::string& serial, Ipv4 address, const std::string& reason);
  std::optional<Link::Seat> find_seat(const UnitFacts& unit);
  Link::Seat seat_of_hub(const Sighting& hub) const;
  Member* join(const Link::Seat& seat, const Sighting& unit);
  std::unique_ptr<Link> make_link(const Link::Seat& seat, const Sighting& unit);
  bool make_room();
  void leave_useless_hubs();
  void seek_gen2();
  void sweep();

  boost::asio::io_context& io_;
  Receiver& receiver_;
  Sensors& sensors_;
  SensorClaims& claims_;
  Ipv4 host_;
  std::map<std::string, Member> members_;  ///< By name; a Hub by "Hub" and its serial.

  std::map<std::string, Ignored> ignored_;      ///< By serial.
  std::set<std::string> unknown_models_;        ///< Serials that have been logged.
  std::map<std::string, Nanos> refused_until_;  ///< Units that got no rings, by name.
  std::unique_ptr<Lookout> lookout_;            ///< Until we leave.
  std::optional<std::string> finder_failure_;
  Nanos flooded_until_{};  ///< `ignored_` has overflowed lately.
  Timer seeker_;
  Timer sweeper_;

  std::function<void()> left_;
};

}  // namespace lidard
