#pragma once

#include "daemon/drivers/livox/discovery.hpp"
#include "daemon/drivers/livox/settings.hpp"
#include "daemon/health/health.hpp"
#include "daemon/net/receiver.hpp"

namespace lidard::livox {

/// The sensor that a unit is.
struct SensorBinding {
  std::string name;
  Settings settings;
  std::shared_ptr<Vitals> vitals;
};

/// A session with its sockets and its timer. It belongs to the control thread.
class Link {
 public:
  static constexpr std::string_view unanswered =
      "does not accept the handshake; a firewall may drop UDP from it, or another host may have it";

  struct Plan {
    Sighting unit;
    SensorBinding binding;  ///< A Hub's has no name.
    Path path;
    Ipv4 bind_address;
    Senders::Tap tap;
    /// Nothing for a unit that is not ours.
    std::function<std::optional<SensorBinding>(const UnitFacts&)> find_binding;
    /// Called whenever a unit connects or wakes. Null if it gets none.
    std::function<std::shared_ptr<SensorFeed>(const UnitFacts&, const SensorBinding&)> get_feed;
    std::function<void(const std::string& name, const Extrinsics&)> pose_read;
    /// Called when the session becomes searching or closed. Must not destroy the link.
    std::function<void()> at_rest;
  };

  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link();

  /// Whether the link can be told of its unit at that place. If not, another must take over.
  virtual bool can_serve(const Endpoint& commands, const Path& path) const = 0;
  virtual void sighted(const Endpoint& commands, const Path& path) = 0;
  /// After a reload: sends the new settings, or leaves a unit that is not ours now.
  virtual void reconsider();
  virtual void leave() = 0;

  /// Nothing if that sensor is not behind this link.
  virtual std::optional<LinkReport> report(const std::string& name) const = 0;
  virtual Ipv4 address() const = 0;
  virtual bool is_searching() const = 0;
  virtual bool is_closed() const = 0;

  const std::string& serial() const { return plan_.unit.serial; }
  Generation generation() const { return plan_.unit.generation; }
  bool has_connected() const { return has_connected_; }

 protected:
  Link(Receiver& receiver, const Plan& plan, std::shared_ptr<DataSocket> points,
       std::shared_ptr<DataSocket> imu);

  virtual void change(const Settings& settings) = 0;
  /// Leads the unit's data to its feed, in a new epoch. False if it gets none.
  virtual bool attach_feed();
  /// On the receive thread, when sampling is about to begin. What is missing since it stopped was
  /// never sent, so a new epoch begins.
  static void restart(SensorFeed& feed);

  /// Runs `task` on the receive thread, which serves this link from then on.
  void with_senders(std::function<void(Senders&)> task);

  /// True if the sender is not our unit, in which case it is also counted.
  bool is_stranger(Ipv4 sender) const;
  /// Acts on what both generations' sessions give out.
  void pass_on(const std::optional<Extrinsics>& pose,
               const std::vector<std::string>& warnings) const;

  void say(Severity severity, const std::string& message) const;
  void say_connected() const;
  void say_sampling(const std::string& firmware) const;
  void say_standby() const { say(Severity::info, "in standby, as configured"); }
  void say_lost() const;

  Plan plan_;
  const LivoxModel* model_;
  std::shared_ptr<Inlet> inlet_;

 private:
  UnitFacts facts() const { return {.sender = {address()}, .serial = serial(), .model = model_}; }

  Receiver& receiver_;
  bool has_connected_ = false;
};

}  // namespace lidard::livox
