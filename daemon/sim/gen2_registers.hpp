#pragma once

#include "daemon/drivers/livox/gen2_control.hpp"
#include "daemon/sim/plan.hpp"

namespace lidard::sim {

/// A Gen2 unit's keys and work state, and its answers.
class Gen2Registers {
 public:
  explicit Gen2Registers(const UnitPlan& plan);

  /// It is as if it had been on for a while. It samples, unless it is a HAP or is to start in
  /// standby.
  void power_on(Nanos now);

  /// Reports an error, is silent until `back_at`, and then starts. Its destinations outlast that.
  void restart(Nanos now, Nanos back_at);

  /// How many values it has been told to store.
  std::size_t writes() const { return writes_; }

  std::optional<Emission> receive(const Endpoint& from, ByteSpan bytes, Nanos now);

  Nanos next_due() const { return std::min(next_push_, next_state_at_); }
  std::optional<Emission> step();

  bool is_sampling() const { return state() == gen2::WorkState::sampling; }
  /// The first byte of a key's value.
  int value(gen2::Key key) const { return keys_.at(key).at(0); }
  Endpoint destination(gen2::Key key) const;

 private:
  Bytes write(ByteSpan payload, Nanos now);
  Bytes read(ByteSpan payload) const;
  gen2::WorkState state() const { return load<gen2::WorkState>(keys_.at(gen2::Key::state), 0); }
  void enter(gen2::WorkState state, Nanos now, Nanos length = never);
  void follow_target(Nanos now);

  gen2::Identity identity_;
  Ipv4 announce_to_;
  bool is_hap_;
  bool answers_discovery_;
  bool starts_idle_;
  Nanos motor_start_time_;
  gen2::Keys keys_;
  std::uint32_t sequence_ = 0;
  Nanos next_push_ = never;
  Nanos next_state_at_ = never;
  Nanos silent_until_{};
  std::size_t writes_ = 0;
};

}  // namespace lidard::sim
