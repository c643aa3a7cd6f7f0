#pragma once

#include "daemon/health/health.hpp"
#include "daemon/livox/gen1_settings.hpp"
#include "daemon/net/receiver.hpp"

namespace lidard {

/// A unit of either generation that has made itself known.
struct Sighting {
  Generation generation;
  std::string serial;
  std::uint8_t device_type;
  Endpoint commands;

  const Model* model() const { return find_model(device_type, generation); }
};

/// A session with its sockets and its timer. It belongs to the control thread.
class Link {
 public:
  struct Plan {
    std::string name;
    Sighting unit;
    gen1::Settings settings;
    Ipv4 bind_address;
    std::shared_ptr<Vitals> vitals;
    /// Called whenever the unit connects or wakes. Null ends the link.
    std::function<std::shared_ptr<SensorFeed>(Ipv4)> get_feed;
    std::function<void(const gen1::Extrinsics&)> pose_read;
    /// Called when the session becomes searching or closed. Must not destroy the link.
    std::function<void()> at_rest;
  };

  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link();

  /// `host` is our address in the unit's subnet.
  virtual void sighted(const Endpoint& commands, Ipv4 host) = 0;
  virtual void change(const gen1::Settings& settings) = 0;
  virtual void leave() = 0;

  virtual LinkReport report() const = 0;
  virtual Ipv4 address() const = 0;
  virtual bool is_searching() const = 0;
  virtual bool is_closed() const = 0;

  const std::string& serial() const { return plan_.unit.serial; }
  const std::shared_ptr<Vitals>& vitals() const { return plan_.vitals; }
  bool has_connected() const { return has_connected_; }

 protected:
  Link(Receiver& receiver, Plan plan);

  /// Leads the unit's data to its feed, in a new epoch. False if it gets none.
  bool attach_feed();
  void say(Severity severity, const std::string& message) const;

  Plan plan_;
  const Model* model_;
  std::shared_ptr<Inlet> inlet_;

 private:
  Receiver& receiver_;
  bool has_connected_ = false;
};

}  // namespace lidard
