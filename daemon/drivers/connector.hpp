// What the daemon and its commands ask of a driver whose units must be found and talked to.
#pragma once

#include <boost/asio/io_context.hpp>

#include "daemon/config/config.hpp"
#include "daemon/drivers/found_unit.hpp"
#include "daemon/health/health.hpp"
#include "daemon/net/receiver.hpp"
#include "daemon/net/sensor_claims.hpp"

namespace lidard {

/// The daemon's sensors, as a source of data sees them. It belongs to the control thread.
class SensorDirectory {
 public:
  SensorDirectory() = default;
  SensorDirectory(const SensorDirectory&) = delete;
  SensorDirectory& operator=(const SensorDirectory&) = delete;
  virtual ~SensorDirectory() = default;

  /// As the config has them.
  virtual const std::vector<SensorConfig>& listed() const = 0;

  /// Nothing for a unit that is not ours.
  virtual std::optional<SensorConfig> identify(const UnitFacts& unit) const = 0;

  /// The sensor's, or new ones to pass to `admit` if it has no streams yet.
  virtual std::shared_ptr<Vitals> vitals_for(const std::string& name) const = 0;

  /// Of traffic that belongs to no sensor.
  virtual const std::shared_ptr<Vitals>& unowned() const = 0;

  /// The unit's feed, with streams made if need be. Null if it gets none; the status says why.
  virtual std::shared_ptr<SensorFeed> admit(const UnitFacts& unit,
                                            std::shared_ptr<Vitals> vitals) = 0;

  /// Until this call, a sensor that takes its pose from its unit gives nothing.
  virtual void set_unit_pose(const std::string& name, const Pose& pose) = 0;

  /// It records the datagrams that it is given.
  virtual Senders::Tap tap() const = 0;
};

/// What every source of data works with. All of it outlives them.
struct SourceContext {
  boost::asio::io_context& io;  ///< Of the control thread.
  Receiver& receiver;
  SensorDirectory& sensors;
  SensorClaims& claims;
};

/// One way in for sensors' data: a maker's connections, a port to listen on, or a replay. Its
/// constructor takes all that can fail, and changes nothing else. It belongs to the control thread.
class DataSource {
 public:
  DataSource() = default;
  DataSource(const DataSource&) = delete;
  DataSource& operator=(const DataSource&) = delete;
  virtual ~DataSource() = default;

  /// Called once the sources that it replaces have left.
  virtual void start() = 0;

  /// Called after a reload, once the directory has the new config.
  virtual void reconfigure() {}

  /// Lets go of its sensors and then calls `done`, within half a second.
  virtual void leave(std::function<void()> done) = 0;

  /// Nothing if it has no session with that sensor.
  virtual std::optional<LinkReport> report(const std::string& /*name*/) const {
    return std::nullopt;
  }

  /// Why a sensor may be giving nothing, and what to do. Empty if this source cannot say.
  virtual std::string explain_absence(const SensorConfig& /*sensor*/) const { return {}; }

  /// Called a few times a second. Adds the problems that are no one sensor's.
  virtual void look(std::vector<Problem>& /*problems*/, Nanos /*now*/) {}
};

struct SearchResult {
  std::vector<FoundUnit> units;
  std::vector<std::string> failures;  ///< Why some units could not be looked for, and what to do.
  std::string ports;                  ///< That a firewall must let in, such as "1234 and 1235".
};

struct AddressChange {
  std::string serial;   ///< As `full_serial` gives it.
  std::string address;  ///< "dhcp", or IP with an optional /BITS.
  std::optional<Ipv4> gateway;
};

/// The part of a Driver that talks to units. `host` is the only address of this machine that may be
/// used, or 0.0.0.0 for all.
class Connector {
 public:
  virtual std::unique_ptr<DataSource> connect(const SourceContext& context,
                                              const Config& config) const = 0;

  /// Takes a few seconds, and changes nothing in a unit. It also asks at the listed addresses.
  virtual SearchResult search(Ipv4 host, std::span<const SensorConfig> listed) const = 0;

  /// Stores an address in a unit, and returns what to tell the user. Nothing if the serial is
  /// another maker's.
  virtual std::optional<std::string> set_address(Ipv4 host, const AddressChange& change) const = 0;

 protected:
  ~Connector() = default;
};

/// What all drivers' searches give together.
SearchResult search_with_all_drivers(Ipv4 host, std::span<const SensorConfig> listed);

/// Why a unit may not have been found, for messages.
std::string why_unheard(const std::string& ports);

}  // namespace lidard
