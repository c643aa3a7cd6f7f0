#pragma once

#include <map>

#include "daemon/sim/gen2_registers.hpp"

namespace lidard::sim {

/// A unit's side of the protocol, without sockets or a clock.
class Unit {
 public:
  explicit Unit(UnitPlan plan);

  /// Returns the acks.
  std::vector<Emission> receive(const Endpoint& from, ByteSpan bytes, Nanos now);

  Nanos next_due() const;
  /// Does the one thing that is due at `next_due`.
  std::optional<Emission> step();

  bool is_connected() const { return host_.has_value(); }
  bool is_sampling() const { return next_points_ != never; }
  std::size_t stored_values() const { return gen2_ ? gen2_->writes() : 0; }
  gen1::WorkState work_state() const { return work_state_; }

  /// The payload of the last accepted request of each kind, since power-on.
  const std::map<gen1::Command, Bytes>& requests() const { return requests_; }

 private:
  struct Host {
    Endpoint data, command, imu;
  };

  void power_on(Nanos now);
  void restart(Nanos now, Nanos off_for);
  void follow(const Gen2Registers& registers, Nanos now);
  void drop_host(Nanos now);
  void set_sampling(bool on, Nanos now);
  std::optional<Bytes> answer(const gen1::ControlFrame& request, const Endpoint& from, Nanos now);
  Bytes shake_hands(ByteSpan payload, const Endpoint& from, Nanos now);
  Bytes set_mode(gen1::WorkState wanted, Nanos now);
  Bytes take_utc(ByteSpan payload, Nanos now);
  bool supports(gen1::Command command) const;
  std::uint8_t data_type() const;
  DataHeader header_at(Nanos time) const;
  Emission make_points(const Host& host);
  std::optional<Emission> make_imu(const Host& host, Nanos now);
  Emission make_message(const Endpoint& to, gen1::ControlFrame frame);

  UnitPlan plan_;
  Scanner scanner_;
  std::mt19937_64 random_;
  std::minstd_rand imu_random_;
  std::optional<Host> host_;
  std::optional<Gen2Registers> gen2_;
  std::map<gen1::Command, Bytes> requests_;
  gen1::WorkState work_state_;
  ReturnMode return_mode_{};
  bool spherical_ = false;
  bool imu_ = false;
  std::uint16_t sequence_ = 0;
  std::size_t cuts_done_ = 0;
  double wander_s_ = 0;
  Nanos powered_at_{};
  Nanos first_firing_{};  ///< Of the datagram that is due at `next_points_`.
  Nanos next_points_ = never;
  Nanos next_imu_ = never;
  Nanos next_announcement_ = never;
  Nanos next_warning_ = never;
  Nanos awake_at_ = never;
  Nanos host_timeout_ = never;
};

}  // namespace lidard::sim
