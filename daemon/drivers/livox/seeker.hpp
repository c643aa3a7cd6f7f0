#pragma once

#include "daemon/drivers/livox/discovery.hpp"

namespace lidard::livox {

/// Keeps a Discovery looking for the units that are missing, and no longer: other drivers need its
/// ports too.
class Seeker {
 public:
  /// What is known of a listed sensor's unit.
  struct Presence {
    std::optional<Generation> generation;  ///< While it has a session.
    bool is_well = false;                  ///< It gives data, or is in its standby.
  };
  using PresenceOf = std::function<Presence(const SensorConfig&)>;

  /// Throws if the config cannot do without Gen1 announcements, and their port is taken.
  Seeker(const SourceContext& context, const Config& config, Discovery::Found found);

  /// Call it twice a second. With `survey`, it looks for Gen2 units even if none is missing.
  void seek(std::span<const SensorConfig> listed, const PresenceOf& presence_of, bool survey,
            Nanos now);

  void add_problems(std::vector<Problem>& problems, Nanos now) const;

 private:
  Discovery discovery_;
  Ipv4 host_;
  std::optional<std::string> gen1_failure_, gen2_failure_;
  std::optional<Nanos> missing_since_;  ///< Of any listed unit.
};

}  // namespace lidard::livox
