#pragma once

#include "daemon/sim/unit.hpp"

namespace lidard::sim {

/// A Hub's side of the protocol. It passes commands on to Units, and their data to the host.
class Hub {
 public:
  explicit Hub(const UnitPlan& plan);

  /// As a Unit's.
  std::vector<Emission> receive(const Endpoint& from, ByteSpan bytes, Nanos now);
  Nanos next_due() const;
  std::optional<Emission> step();

  const std::vector<Unit>& lidars() const { return lidars_; }

 private:
  /// The payload of the LiDAR's ack; none if it does not answer.
  Bytes tell(std::size_t lidar, gen1::Command command, const Bytes& payload);
  Bytes answer(const gen1::ControlFrame& request);
  Bytes answer_for_each(gen1::Command command);
  Bytes pass_on(gen1::Command command, ByteSpan items);

  std::string serial_;
  std::vector<UnitPlan> plans_;
  std::vector<Unit> lidars_;
  std::optional<Endpoint> host_;  ///< Where acks go.
  Endpoint asker_;
  Nanos now_{};
  bool is_sampling_ = false;
};

}  // namespace lidard::sim
