#pragma once

#include "daemon/livox/hub_roll.hpp"
#include "daemon/net/gen1_link.hpp"

namespace lidard {

/// A Gen1 Hub, each of whose LiDARs may be a sensor.
class HubLink final : public Gen1Link {
 public:
  using Gen1Link::Gen1Link;

  void reconsider() override;
  std::optional<LinkReport> report(const std::string& name) const override;

  /// It has LiDARs, and none of them is ours.
  bool is_useless() const;

 private:
  struct Passenger {
    UnitFacts unit;
    std::optional<Seat> seat;
    std::shared_ptr<SensorFeed> feed;
    std::optional<Extrinsics> pose;
    bool was_running = true;
    Nanos running_since = steady_now();
  };

  bool attach_feed() override;
  Nanos last_data() const override;
  void overhear(const gen1::ControlFrame& frame, Nanos now) override;
  Nanos speak(Nanos now) override;

  /// True if its feed has changed.
  bool place(Passenger& passenger);
  void follow_roll(bool asks_again);

  gen1::HubRoll roll_;
  std::map<std::string, Passenger> passengers_;  ///< By serial.
};

}  // namespace lidard
