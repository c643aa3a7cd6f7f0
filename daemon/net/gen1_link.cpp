#include "daemon/net/gen1_link.hpp"

#include <spdlog/spdlog.h>

namespace lidard {
namespace {

using State = gen1::Session::State;

std::string_view describe(gen1::WorkState state) {
  switch (state) {
    case gen1::WorkState::initialising:
      return "is starting up";
    case gen1::WorkState::normal:
      return "is running; putting it in standby";
    case gen1::WorkState::power_saving:
      return "is in power-saving; waking it, which takes about 10 s";
    case gen1::WorkState::standby:
      return "is in standby; waking it";
    default:
      return "reports an error state; power-cycle it if that lasts";
  }
}

}  // namespace

/// Applies an event to the session, then does what the session asks for.
template <class Event>
void Gen1Link::step(const Event& event) {
  const Nanos now = steady_now();
  const State before = session_.state();
  const bool was_connected = session_.is_connected();
  if (feed_) {
    session_.data_arrived(feed_->last_arrival());
  }
  event(now);
  if (session_.is_connected() && !was_connected && !attach_feed()) {
    session_.leave(now);
  }
  const gen1::Session::Output output = session_.poll(now);
  for (const gen1::ControlFrame& frame : output.frames) {
    control_.socket().send(gen1::encode(frame), {session_.route().sensor, gen1::command_port});
  }
  for (const std::string& warning : output.warnings) {
    spdlog::warn("{}: {}", plan_.name, warning);
  }
  timer_.set(session_.next_poll());
  log_change(before);
  if (session_.state() != before &&
      (session_.state() == State::searching || session_.state() == State::closed)) {
    plan_.at_rest();
  }
}

Gen1Link::Gen1Link(boost::asio::io_context& io, Receiver& receiver, Plan plan)
    : receiver_(receiver),
      plan_(std::move(plan)),
      model_(gen1::find_model(plan_.unit.device_type)),
      inlet_(std::make_shared<Inlet>(Inlet{DataSocket({plan_.bind_address}),
                                           DataSocket({plan_.bind_address}),
                                           Senders(plan_.counters)})),
      control_(io, UdpSocket({plan_.bind_address}), plan_.counters,
               [this](Ipv4 sender, const gen1::ControlFrame& frame) {
                 if (sender == session_.route().sensor) {
                   step([&](Nanos now) { session_.received(frame, now); });
                 } else {
                   plan_.counters->add(Count::stranger);
                 }
               }),
      ports_{inlet_->data.port(), control_.socket().local().port, inlet_->imu_port()},
      session_(model_, plan_.settings, ports_),
      timer_(io, [this] { step([](Nanos) {}); }) {}

Gen1Link::~Gen1Link() { receiver_.remove(inlet_); }

void Gen1Link::announced(gen1::Session::Route route) {
  step([&](Nanos now) { session_.announced(route, now); });
}

void Gen1Link::leave() {
  step([&](Nanos now) { session_.leave(now); });
}

bool Gen1Link::attach_feed() {
  const bool first = !feed_;
  if (first) {
    feed_ = plan_.make_feed();
  }
  if (!feed_) {
    return false;
  }
  receiver_.post([inlet = inlet_, feed = feed_, sensor = session_.route().sensor, model = model_] {
    feed->finish();  // Sampling had stopped, so what is missing since then was never sent.
    feed->set_model(model);
    inlet->senders.set_only(sensor, feed);
  });
  if (first) {
    receiver_.add(inlet_);
  }
  return true;
}

void Gen1Link::log_change(State before) {
  const State state = session_.state();
  const std::string& name = plan_.name;
  const std::string address = to_string(session_.route().sensor);
  const auto work_state = state == State::waking ? session_.work_state() : std::nullopt;
  if (std::exchange(logged_work_state_, work_state) != work_state && work_state) {
    spdlog::info("{}: the unit {}", name, describe(*work_state));
  }
  if (state == before) {
    return;
  }
  if (before == State::handshaking && session_.is_connected()) {
    unanswered_logged_ = false;
    spdlog::info("{}: connected to {} {} at {}", name, model_ ? model_->name : "unit",
                 plan_.unit.serial, address);
  } else if (before == State::handshaking && state == State::searching) {
    if (!std::exchange(unanswered_logged_, true)) {
      spdlog::warn(
          "{}: {} does not accept the handshake; a firewall may drop UDP from it, or "
          "another host may have it",
          name, address);
    }
  } else if (state == State::searching) {
    spdlog::warn("{}: lost {}; check its cable and power; waiting for it to return", name, address);
  } else if (state == State::handshaking && before != State::searching) {
    spdlog::warn("{}: the unit has restarted or dropped us; connecting again", name);
  } else if (state == State::sampling) {
    spdlog::info("{}: sampling to UDP port {}; firmware {}", name, ports_.data,
                 session_.firmware().empty() ? "unknown" : session_.firmware());
  } else if (state == State::standby) {
    spdlog::info("{}: in standby, as configured", name);
  }
}

}  // namespace lidard
