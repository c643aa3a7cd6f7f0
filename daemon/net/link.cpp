#include "daemon/net/link.hpp"

namespace lidard {
namespace {

/// Other hosts must know a group's ports, so those are the usual ones.
DataSocket socket_for(const Link::Plan& plan, std::uint16_t gen2::UnitPorts::* port) {
  const Model* model = plan.unit.model();
  const std::optional<Ipv4> group = Feasible(plan.seat.settings, model).settings.multicast;
  return DataSocket(
      group && plan.unit.generation == Generation::second
          ? Endpoint{*group, gen2::usual_host_port(model, gen2::ports_of(model).*port)}
          : Endpoint{plan.bind_address});
}

}  // namespace

Link::Link(Receiver& receiver, Plan plan)
    : plan_(std::move(plan)),
      model_(plan_.unit.model()),
      inlet_(std::make_shared<Inlet>(Inlet{socket_for(plan_, &gen2::UnitPorts::points),
                                           socket_for(plan_, &gen2::UnitPorts::imu),
                                           Senders(plan_.seat.vitals, nullptr, plan_.tap)})),
      receiver_(receiver) {}

Link::~Link() {
  if (has_connected_) {
    receiver_.remove(inlet_);
  }
}

void Link::reconsider() {
  const std::optional<Seat> seat = plan_.find_seat(facts());
  // With other vitals, the name's streams have been closed, and the unit must be admitted anew.
  // Another group needs other sockets.
  if (seat && seat->name == plan_.seat.name && seat->vitals == plan_.seat.vitals &&
      seat->settings.multicast == plan_.seat.settings.multicast) {
    change(seat->settings);
  } else {
    leave();
  }
}

bool Link::attach_feed() {
  const std::shared_ptr<SensorFeed> feed = plan_.get_feed(facts(), plan_.seat);
  if (feed) {
    with_senders([feed, unit = facts()](Senders& senders) {
      feed->finish();  // Sampling had stopped, so what is missing since then was never sent.
      feed->set_model(unit.model);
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
  plan_.seat.vitals->add(Count::stranger, sender == address() ? 0 : 1);
  return sender != address();
}

void Link::pass_on(const std::optional<Extrinsics>& pose,
                   const std::vector<std::string>& warnings) const {
  if (pose) {
    plan_.pose_read(plan_.seat.name, *pose);
  }
  for (const std::string& warning : warnings) {
    say(Severity::warning, warning);
  }
}

void Link::say(Severity severity, const std::string& message) const {
  log(severity, {plan_.seat.name, serial()},
      plan_.seat.name.empty() ? fmt::format("Hub {}: {}", serial(), message) : message);
}

void Link::say_connected() const {
  say(Severity::info, fmt::format("connected to {} {} at {}", model_ ? model_->name : "unit",
                                  serial(), to_string(address())));
}

void Link::say_sampling(const std::string& firmware) const {
  say(Severity::info, fmt::format("sampling to UDP port {}; firmware {}", inlet_->data.port(),
                                  firmware.empty() ? "unknown" : firmware));
}

void Link::say_lost() const {
  say(Severity::warning,
      "lost " + to_string(address()) + "; check its cable and power; waiting for it to return");
}

}  // namespace lidard
