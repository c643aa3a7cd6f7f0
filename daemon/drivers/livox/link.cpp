#include "daemon/drivers/livox/link.hpp"

namespace lidard::livox {
namespace {

constexpr Nanos time_to_start = 15s;  // A motor takes most of it.

}  // namespace

Link::Link(Receiver& receiver, const Plan& plan, std::shared_ptr<DataSocket> points,
           std::shared_ptr<DataSocket> imu)
    : plan_(plan),
      model_(plan.unit.model()),
      inlet_(std::make_shared<Inlet>(std::move(points), std::move(imu),
                                     Senders(plan.binding.vitals, nullptr, plan.tap))),
      receiver_(receiver) {}

Link::~Link() {
  if (has_connected_) {
    receiver_.remove(inlet_);
  }
}

void Link::reconsider() {
  const std::optional<SensorBinding> binding = plan_.find_binding(facts());
  // With other vitals, the name's streams have been closed, and the unit must be admitted anew.
  // Another group needs other sockets.
  if (binding && binding->name == plan_.binding.name && binding->vitals == plan_.binding.vitals &&
      binding->settings.multicast == plan_.binding.settings.multicast) {
    change(binding->settings);
  } else {
    leave();
  }
}

void Link::restart(SensorFeed& feed) {
  feed.finish();
  feed.expect_newcomer(steady_now() + time_to_start);
}

bool Link::attach_feed() {
  const std::shared_ptr<SensorFeed> feed = plan_.get_feed(facts(), plan_.binding);
  if (feed) {
    with_senders([feed, unit = facts()](Senders& senders) {
      restart(*feed);
      senders.set_feeds({{unit.sender, feed}});
    });
  }
  return feed != nullptr;
}

void Link::with_senders(std::function<void(Senders&)> task) {
  receiver_.post([inlet = inlet_, task = std::move(task)] { task(inlet->senders); });
  if (!std::exchange(has_connected_, true)) {
    receiver_.add(inlet_);
  }
}

bool Link::is_stranger(Ipv4 sender) const {
  plan_.binding.vitals->add(Count::stranger, sender == address() ? 0 : 1);
  return sender != address();
}

void Link::pass_on(const std::optional<Extrinsics>& pose,
                   const std::vector<std::string>& warnings) const {
  if (pose) {
    plan_.pose_read(plan_.binding.name, *pose);
  }
  for (const std::string& warning : warnings) {
    say(Severity::warning, warning);
  }
}

void Link::say(Severity severity, const std::string& message) const {
  log(severity, {plan_.binding.name, serial()},
      plan_.binding.name.empty() ? fmt::format("Hub {}: {}", serial(), message) : message);
}

void Link::say_connected() const {
  say(Severity::info, fmt::format("connected to {} {} at {}", model_ ? model_->name : "unit",
                                  serial(), to_string(address())));
}

void Link::say_sampling(const std::string& firmware) const {
  say(Severity::info, fmt::format("sampling to UDP port {}; firmware {}", inlet_->data->port(),
                                  firmware.empty() ? "unknown" : firmware));
}

void Link::say_lost() const {
  say(Severity::warning,
      "lost " + to_string(address()) + "; check its cable and power; waiting for it to return");
}

}  // namespace lidard::livox
