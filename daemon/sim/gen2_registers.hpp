#pragma once

#include "daemon/drivers/livox/gen2_control.hpp"
#include "daemon/sim/plan.hpp"

namespace lidard::sim {

/// A Gen2 unit's keys and work state, and its answers.
class Gen2Registers {
 public:
  explicit Gen2Registers(const UnitPlan& plan);

  /// Destinations outlast it. A Mid-360 starts by itself, and a HAP stays idle.
  void power_on(Nanos now);

  std::optional<Emission> receive(const Endpoint& from, ByteSpan bytes, Nanos now);

  Nanos next_due() const { return std::min(next_push_, ready_at_); }
  std::optional<Emission> step();

  bool is_sampling() const {
    return value(gen2::Key::state) == static_cast<int>(gen2::WorkState::sampling);
  }
  /// The first byte of a key's value.
  int value(gen2::Key key) const { return keys_.at(key).at(0); }
  Endpoint destination(gen2::Key key) const;

 private:
  Bytes write(ByteSpan payload, Nanos now);
  Bytes read(ByteSpan payload) const;
  void follow_target(Nanos now);

  gen2::Identity identity_;
  Ipv4 announce_to_;
  bool is_hap_;
  bool answers_discovery_;
  gen2::Keys keys_;
  std::uint32_t sequence_ = 0;
  Nanos next_push_ = never;
  Nanos ready_at_ = never;
};

}  // namespace lidard::sim
