#include "daemon/drivers/livox/gen2_link.hpp"

#include <fmt/core.h>

#include "daemon/drivers/livox/gen2_faults.hpp"
#include "daemon/drivers/livox/label.hpp"

namespace lidard::livox {
namespace {

using Gen2State = gen2::Session::State;
using gen2::Key;

std::string firmware_of(const gen2::Keys& values) {
  const auto parts = gen2::value_of<Firmware>(values, Key::firmware);
  return parts ? firmware_text(*parts) : "";
}

/// Other hosts must know a group's ports, so those are the usual ones.
std::array<Endpoint, 2> places_for(const Link::Plan& plan) {
  const LivoxModel* model = plan.unit.model();
  const std::optional<Ipv4> group = Feasible(plan.binding.settings, model).settings.multicast;
  const auto place = [&](std::uint16_t unit_port) {
    return group ? Endpoint{*group, gen2::usual_host_port(model, unit_port)}
                 : Endpoint{plan.bind_address};
  };
  return {place(gen2::ports_of(model).points), place(gen2::ports_of(model).imu)};
}

}  // namespace

Gen2Link::Gen2Link(boost::asio::io_context& io, Receiver& receiver, const Plan& plan)
    : Link(receiver, plan, places_for(plan)),
      control_(io, UdpSocket({plan_.bind_address}), plan_.binding.vitals,
               on_gen2_frames([this](const Endpoint& sender, const gen2::ControlFrame& frame) {
                 if (!is_stranger(sender.address)) {
                   step([&](Nanos now) { session_.received(frame, now); });
                 }
               })),
      ports_{inlet_->data->port(), control_.socket().local().port, inlet_->imu_port()},
      session_(model_, plan_.binding.settings, ports_),
      timer_(io, [this] { step([](Nanos) {}); }) {}

/// Applies an event to the session, then does what the session asks for.
void Gen2Link::step(const std::function<void(Nanos)>& event) {
  const Nanos now = steady_now();
  const Gen2State before = session_.state();
  const Ipv4 old_address = address();
  session_.data_arrived(plan_.binding.vitals->last_arrival);
  session_.set_utc_offset(utc_now() - now);
  event(now);
  is_attached_ = is_attached_ && address() == old_address && before != Gen2State::searching &&
                 (before != Gen2State::standby || session_.state() == before);
  if (session_.is_connected() && !std::exchange(is_attached_, true)) {
    if (attach_feed()) {
      say_connected();
    } else {
      session_.leave(now);
    }
  }
  const gen2::Session::Output output = session_.poll(now);
  pass_on(output.extrinsics, output.warnings);
  for (const gen2::ControlFrame& frame : output.frames) {
    control_.socket().send(gen2::encode(frame), session_.route().unit);
  }
  timer_.set(session_.next_poll());
  if (session_.state() != before) {
    log_change(before);
    if (is_searching() || is_closed()) {
      plan_.at_rest();
    }
  }
}

void Gen2Link::sighted(const Endpoint& commands, Ipv4 host) {
  step([&](Nanos now) { session_.discovered({commands, host}, now); });
  inlet_->join(session_.route().host, address());
}

void Gen2Link::change(const Settings& settings) {
  step([&](Nanos now) { session_.change(settings, now); });
}

void Gen2Link::leave() {
  step([&](Nanos now) { session_.leave(now); });
}

std::optional<LinkReport> Gen2Link::report(const std::string& name) const {
  if (name != plan_.binding.name) {
    return std::nullopt;
  }
  const gen2::Keys& values = session_.values();
  const bool has_failed =
      gen2::value_of<gen2::WorkState>(values, Key::state) == gen2::WorkState::error;
  // In the order of the session's states.
  const std::array states{
      SensorState::waiting,    SensorState::connecting,
      SensorState::connecting, has_failed ? SensorState::error : SensorState::waking,
      SensorState::silent,     SensorState::standby,
      SensorState::waiting,    SensorState::waiting};
  const auto centidegrees = gen2::value_of<std::int32_t>(values, Key::temperature);
  return LinkReport{
      .state = states.at(static_cast<std::size_t>(session_.state())),
      .firmware = firmware_of(values),
      .data_port = ports_.data,
      .answers_without_data = session_.answers_without_data(),
      .temperature_c = centidegrees ? std::optional(*centidegrees / 100.0) : std::nullopt,
      .problems = gen2::faults_of(values)};
}

void Gen2Link::log_change(Gen2State before) {
  if (is_searching() && before != Gen2State::probing) {
    say_lost();
  } else if (session_.state() == Gen2State::sampling) {
    say_sampling(firmware_of(session_.values()));
  } else if (session_.state() == Gen2State::standby) {
    say_standby();
  }
}

}  // namespace lidard::livox
