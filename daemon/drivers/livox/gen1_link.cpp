#include "daemon/drivers/livox/gen1_link.hpp"

#include <fmt/core.h>

namespace lidard::livox {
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

void Gen1Link::send(const gen1::ControlFrame& frame) const {
  control_.socket().send(gen1::encode(frame), {address(), gen1::command_port},
                         session_.route().path);
}

void Gen1Link::step(const std::function<void(Nanos)>& event) {
  const Nanos now = steady_now();
  const State before = session_.state();
  const bool was_asleep =
      session_.work_state().value_or(gen1::WorkState::normal) != gen1::WorkState::normal;
  const bool was_connected = session_.is_connected();
  session_.data_arrived(last_data());
  session_.set_utc_offset(utc_now() - now);
  event(now);
  const bool woke = was_asleep && session_.work_state() == gen1::WorkState::normal;
  if (((session_.is_connected() && !was_connected) || woke) && !attach_feed()) {
    session_.leave(now);
  }
  const Nanos next_word = speak(now);
  const gen1::Session::Output output = session_.poll(now);
  pass_on(output.extrinsics, output.warnings);
  for (const gen1::ControlFrame& frame : output.frames) {
    send(frame);
  }
  timer_.set(std::min(session_.next_poll(), next_word));
  log_change(before);
  if (session_.state() != before &&
      (session_.state() == State::searching || session_.state() == State::closed)) {
    plan_.at_rest();
  }
}

Gen1Link::Gen1Link(boost::asio::io_context& io, Receiver& receiver, const Plan& plan)
    : Link(receiver, plan, std::make_shared<DataSocket>(Endpoint{plan.bind_address}),
           std::make_shared<DataSocket>(Endpoint{plan.bind_address})),
      control_(io, UdpSocket({plan_.bind_address}), plan_.binding.vitals,
               on_gen1_frames(
                   [this](const UdpSocket::Received& datagram, const gen1::ControlFrame& frame) {
                     if (!is_stranger(datagram.from.address)) {
                       step([&](Nanos now) {
                         session_.received(frame, now);
                         overhear(frame, now);
                       });
                     }
                   })),
      ports_{inlet_->data->port(), control_.socket().local().port, inlet_->imu_port()},
      session_(model_, plan_.binding.settings, ports_),
      timer_(io, [this] { step([](Nanos) {}); }) {}

/// Two interfaces may hear the same announcements, and the unit stays with one of them.
bool Gen1Link::can_serve(const Endpoint& commands, const Path& path) const {
  return is_searching() || commands.address != address() ||
         path.interface == session_.route().path.interface;
}

void Gen1Link::sighted(const Endpoint& commands, const Path& path) {
  step([&](Nanos now) { session_.announced({commands.address, path}, now); });
}

void Gen1Link::leave() {
  step([&](Nanos now) { session_.leave(now); });
}

void Gen1Link::change(const Settings& settings) {
  step([&](Nanos now) { session_.change(settings, now); });
}

std::optional<LinkReport> Gen1Link::report(const std::string& name) const {
  return name == plan_.binding.name ? std::optional(own_report()) : std::nullopt;
}

LinkReport Gen1Link::own_report() const {
  SensorState state = SensorState::waiting;
  switch (session_.state()) {
    case State::handshaking:
    case State::configuring:
    case State::starting:
      state = SensorState::connecting;
      break;
    case State::waking:
      state = session_.work_state() == gen1::WorkState::error ? SensorState::error
                                                              : SensorState::waking;
      break;
    case State::sampling:
      state = SensorState::silent;
      break;
    case State::standby:
      state = SensorState::standby;
      break;
    default:
      break;
  }
  return {state, session_.firmware(), ports_.data, session_.status(),
          session_.answers_without_data()};
}

void Gen1Link::log_change(State before) {
  const State state = session_.state();
  const auto work_state = state == State::waking ? session_.work_state() : std::nullopt;
  // On entering this state the session still holds the work state from before.
  if (state == before && std::exchange(logged_work_state_, work_state) != work_state &&
      work_state) {
    say(work_state >= gen1::WorkState::error ? Severity::error : Severity::info,
        fmt::format("the unit {}", describe(*work_state)));
  }
  if (state == before) {
    return;
  }
  const std::string place = to_string(address());
  if (before == State::handshaking && session_.is_connected()) {
    unanswered_logged_ = false;
    sampling_logged_ = false;
    say_connected();
  } else if (before == State::handshaking && state == State::searching) {
    if (has_connected() && !std::exchange(unanswered_logged_, true)) {
      say(Severity::warning, fmt::format("{} {}", place, unanswered));
    }
  } else if (state == State::searching) {
    say_lost();
  } else if (state == State::handshaking && before != State::searching) {
    say(Severity::warning, "the unit has restarted or dropped us; connecting again");
  } else if (state == State::sampling && !std::exchange(sampling_logged_, true)) {
    say_sampling(session_.firmware());
  } else if (state == State::standby) {
    say_standby();
  }
}

}  // namespace lidard::livox
