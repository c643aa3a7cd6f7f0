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

/// The unit remembers where it sends, so other software finds its data only if that is a usual
/// port.
UdpSocket usual_socket(const Link::Plan& plan, std::uint16_t unit_port) {
  return socket_for_sender({plan.path.host, gen2::usual_host_port(plan.unit.model(), unit_port)},
                           plan.unit.commands.address);
}

std::shared_ptr<DataSocket> data_socket(const Link::Plan& plan, std::uint16_t unit_port) {
  const LivoxModel* model = plan.unit.model();
  const std::optional<Ipv4> group = Feasible(plan.binding.settings, model).settings.multicast;
  return group ? std::make_shared<DataSocket>(
                     Endpoint{*group, gen2::usual_host_port(model, unit_port)})
               : std::make_shared<DataSocket>(usual_socket(plan, unit_port));
}

/// A HAP has no setting for where its pushes go.
UdpSocket control_socket(const Link::Plan& plan) {
  const LivoxModel* model = plan.unit.model();
  return gen2::is_hap(model) ? UdpSocket({plan.path.host})
                             : usual_socket(plan, gen2::ports_of(model).push);
}

}  // namespace

Gen2Link::Gen2Link(boost::asio::io_context& io, Receiver& receiver, const Plan& plan)
    : Link(receiver, plan, data_socket(plan, gen2::ports_of(plan.unit.model()).points),
           data_socket(plan, gen2::ports_of(plan.unit.model()).imu)),
      control_(io, control_socket(plan), plan_.binding.vitals,
               on_gen2_frames(
                   [this](const UdpSocket::Received& datagram, const gen2::ControlFrame& frame) {
                     if (!is_stranger(datagram.from.address)) {
                       step([&](Nanos now) { session_.received(frame, now); });
                     }
                   })),
      ports_{inlet_->data->port(), control_.socket().local().port, inlet_->imu_port()},
      session_(model_, plan_.binding.settings, plan_.path.host, ports_),
      timer_(io, [this] { step([](Nanos) {}); }) {}

/// Applies an event to the session, then does what the session asks for.
void Gen2Link::step(const std::function<void(Nanos)>& event) {
  const Nanos now = steady_now();
  const Gen2State before = session_.state();
  session_.data_arrived(plan_.binding.vitals->last_arrival);
  session_.set_utc_offset(utc_now() - now);
  has_pps_wire_ = has_pps_wire_ || plan_.binding.vitals->clock.get().source == LIDARD_TIME_GPS;
  event(now);
  is_attached_ = is_attached_ && before != Gen2State::searching &&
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
    // An adapter that is plugged in again is another interface, for which another link is made.
    if (!control_.socket().send(gen2::encode(frame), plan_.unit.commands, plan_.path) &&
        errno == ENODEV) {
      session_.leave(now);
    }
  }
  timer_.set(session_.next_poll());
  if (session_.state() != before) {
    log_change(before);
    if (is_searching() || is_closed()) {
      plan_.at_rest();
    }
  }
}

bool Gen2Link::can_serve(const Endpoint& commands, const Path& path) const {
  return commands == plan_.unit.commands && path == plan_.path;
}

void Gen2Link::sighted(const Endpoint& /*commands*/, const Path& path) {
  step([&](Nanos now) { session_.discovered(now); });
  inlet_->join(path.host, address());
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
  std::vector<Problem> problems = gen2::faults_of(values, has_pps_wire_ || session_.tells_utc());
  if (const auto taken = session_.redirection()) {
    problems.push_back(
        {taken->was_ours ? "unit taken" : "not redirected", Severity::error,
         fmt::format("the unit sends its points to {}, {}; lidard tries again after {} s",
                     to_string(taken->destination),
                     taken->was_ours ? "so another host or driver is using it; stop that, or share "
                                       "the unit by multicast"
                                     : "although it was told our address; power-cycle it",
                     taken->wait / 1s)});
  }
  if (!session_.obstacle().empty()) {
    problems.push_back({"cannot be set up", Severity::error, std::string(session_.obstacle())});
  }
  return LinkReport{
      .state = states.at(static_cast<std::size_t>(session_.state())),
      .firmware = firmware_of(values),
      .data_port = ports_.data,
      .answers_without_data = session_.answers_without_data(),
      .temperature_c = centidegrees ? std::optional(*centidegrees / 100.0) : std::nullopt,
      .problems = std::move(problems)};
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
