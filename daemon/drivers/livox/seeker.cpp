#include "daemon/drivers/livox/seeker.hpp"

namespace lidard::livox {
namespace {

// A Gen2 unit that is where the config says has answered long before this.
constexpr Nanos overdue_after = 2s;

}  // namespace

Seeker::Seeker(const SourceContext& context, const Config& config, Discovery::Found found)
    : discovery_(context.io, config.address, context.sensors.unowned(), std::move(found)),
      host_(config.address) {
  const auto is_gen1 = [](const SensorConfig& each) {
    return may_be_gen1(each) && !may_be_gen2(each);
  };
  if (config.sensors.empty() || std::ranges::any_of(config.sensors, is_gen1)) {
    discovery_.listen();
  }
}

void Seeker::seek(std::span<const SensorConfig> listed, const PresenceOf& presence_of, bool survey,
                  Nanos now) {
  const bool is_overdue = now - missing_since_.value_or(now) > overdue_after;
  bool listens = listed.empty();
  bool lacks_one = listed.empty();
  bool everywhere = survey && !host_.is_loopback();
  std::vector<Ipv4> addresses;
  for (const SensorConfig& sensor : listed) {
    const Presence presence = presence_of(sensor);
    listens = listens || (may_be_gen1(sensor) && presence.generation != Generation::second);
    lacks_one = lacks_one || !presence.generation;
    if (presence.is_well) {
      continue;
    }
    if (may_be_gen2(sensor) && sensor.address) {
      addresses.push_back(*sensor.address);
    }
    // An overdue unit may be at another address than the config says, or of another generation.
    const bool is_local = host_.is_loopback() || sensor.address.value_or(Ipv4{}).is_loopback();
    everywhere = everywhere || (may_be_gen2(sensor) && !sensor.address) ||
                 (is_overdue && !presence.generation && !is_local);
  }
  missing_since_ = lacks_one ? std::optional(missing_since_.value_or(now)) : std::nullopt;
  gen1_failure_ = failure_of(Generation::first,
                             [&] { listens ? discovery_.listen() : discovery_.stop_listening(); });
  gen2_failure_ = failure_of(Generation::second, [&] {
    everywhere || !addresses.empty() ? discovery_.ask(addresses, everywhere)
                                     : discovery_.stop_asking();
  });
}

void Seeker::add_problems(std::vector<Problem>& problems, Nanos now) const {
  for (const auto& [name, failure] :
       {std::pair("no Gen1 discovery", gen1_failure_), {"no Gen2 discovery", gen2_failure_}}) {
    if (failure && now - missing_since_.value_or(now) > overdue_after) {
      problems.push_back({name, Severity::warning, *failure});
    }
  }
}

}  // namespace lidard::livox
