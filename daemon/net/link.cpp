#include "daemon/net/link.hpp"

namespace lidard {

Link::Link(Receiver& receiver, Plan plan)
    : plan_(std::move(plan)),
      model_(plan_.unit.model()),
      inlet_(
          std::make_shared<Inlet>(Inlet{DataSocket({plan_.bind_address}),
                                        DataSocket({plan_.bind_address}), Senders(plan_.vitals)})),
      receiver_(receiver) {}

Link::~Link() { receiver_.remove(inlet_); }

bool Link::attach_feed() {
  const Ipv4 sensor = address();
  const std::shared_ptr<SensorFeed> feed = plan_.get_feed(sensor);
  if (!feed) {
    return false;
  }
  receiver_.post([inlet = inlet_, feed, sensor, model = model_] {
    feed->finish();  // Sampling had stopped, so what is missing since then was never sent.
    feed->set_model(model);
    inlet->senders.set_only(sensor, feed);
  });
  if (!std::exchange(has_connected_, true)) {
    receiver_.add(inlet_);
  }
  return true;
}

void Link::say(Severity severity, const std::string& message) const {
  log(severity, {plan_.name, plan_.unit.serial}, message);
}

}  // namespace lidard
