#pragma once

#include "daemon/drivers/livox/gen1_link.hpp"
#include "daemon/drivers/livox/hub_lidars.hpp"

namespace lidard::livox {

/// A Gen1 Hub, each of whose LiDARs may be a sensor.
class HubLink final : public Gen1Link {
 public:
  using Gen1Link::Gen1Link;

  void reconsider() override;
  std::optional<LinkReport> report(const std::string& name) const override;

  /// It has LiDARs, and none of them is ours.
  bool is_useless() const;

 private:
  struct Attached {
    UnitFacts unit;
    std::optional<SensorBinding> binding;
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
  bool place(Attached& attached);
  void follow_lidars(bool asks_again);

  gen1::HubLidars on_hub_;
  std::map<std::string, Attached> attached_;  ///< By serial.
};

}  // namespace lidard::livox
