#include "daemon/drivers/livox/gen1_session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "daemon/drivers/livox/gen1_data.hpp"

namespace lidard::livox::gen1 {
namespace {

constexpr Nanos retry_interval = 100ms;
constexpr int max_tries = 20;
constexpr Nanos heartbeat_interval = 800ms;  // The unit wants one a second.
constexpr Nanos waking_heartbeat_interval = 100ms;
constexpr Nanos lost_after = 3s;             // When the unit gives up on us, too.
constexpr Nanos settings_wait = 250ms;       // A model may never answer a command that it lacks.
constexpr Nanos data_stopped_after = 150ms;  // We hear of data up to 40 ms after it came.
constexpr Nanos answering_within = heartbeat_interval + 3 * retry_interval;
constexpr Nanos ask_again_after = 2s;
constexpr Nanos leaving_step = 250ms;

bool is_setting(Command command) {
  return command != Command::handshake && command != Command::heartbeat &&
         command != Command::device_info && command != Command::set_mode &&
         command != Command::sampling && command != Command::disconnect;
}

}  // namespace

Session::Session(const LivoxModel* model, const Settings& settings, Ports ports)
    : model_(model), settings_(settings), ports_(ports) {
  warn_of_the_impossible();
}

void Session::warn_of_the_impossible() {
  std::ranges::move(Feasible(settings_, model_).warnings(), std::back_inserter(warnings_));
}

void Session::change(const Settings& settings, Nanos now) {
  if (std::exchange(settings_, settings) != settings) {
    warn_of_the_impossible();
    if (is_connected()) {
      enter(State::waking, now);
    }
  }
}

bool Session::answers_without_data() const {
  return state_ == State::sampling && last_ack_ - std::max(last_data_, sampling_since_) > 1s;
}

void Session::tell_utc(Nanos now, Output& output) {
  if (const auto pulse = settings_.send_utc && is_connected() ? pulses_.poll(now) : std::nullopt) {
    output.frames.push_back(
        {FrameType::request, sequence_++, Command::utc_time, pack(encode_utc(*pulse))});
  }
}

void Session::send(Request request, Nanos when) {
  std::erase_if(pending_,
                [&](const Pending& old) { return old.request.command == request.command; });
  pending_.push_back({std::move(request), sequence_++, when});
}

bool Session::is_pending(Command command) const {
  return std::ranges::any_of(pending_,
                             [&](const Pending& each) { return each.request.command == command; });
}

void Session::enter(State state, Nanos now) {
  if (std::exchange(state_, state) != state && state == State::sampling) {
    sampling_since_ = now;
  }
  state_deadline_ = never;
  if (!is_connected()) {
    pending_.clear();
    work_state_.reset();
    doubt_.reset();
    status_ = 0;
    stored_parameters_.clear();
  }
  switch (state) {
    case State::handshaking:
      handshake_began_ = now;
      refusal_reported_ = false;
      pose_problem_reported_ = false;
      send({Command::handshake, pack(route_.path.host, ports_.data, ports_.command, ports_.imu)},
           now);
      break;
    case State::waking:
      std::erase_if(pending_, [](const Pending& old) {
        return is_setting(old.request.command) || old.request.command == Command::sampling;
      });
      send({Command::heartbeat}, now);
      break;
    case State::configuring:
      for (Request& request : requests_for(settings_, model_)) {
        if (request.command != Command::write_parameters || request.payload != stored_parameters_) {
          send(std::move(request), now);
        }
      }
      if (settings_.pose_from_unit) {
        send({Command::read_extrinsics}, now);
      }
      state_deadline_ = now + settings_wait;
      break;
    case State::starting:
      send({Command::sampling, {1}}, now);
      break;
    case State::sampling:
      state_deadline_ = now + ask_again_after;
      break;
    case State::leaving:
      send({Command::sampling, {0}}, now);
      if (settings_.standby_at_stop) {
        send({Command::set_mode, pack(WorkState::standby)}, now);
      }
      state_deadline_ = now + leaving_step;
      break;
    default:
      break;
  }
}

void Session::announced(Route route, Nanos now) {
  const bool is_elsewhere = route.sensor != route_.sensor;
  // Forgeries must not crowd out the handshake with a unit that is where it was.
  if (state_ >= State::leaving || (state_ == State::handshaking && route == route_) ||
      (state_ == State::handshaking && is_elsewhere && route_.sensor == answered_from_ &&
       now < handshake_began_ + 3 * retry_interval)) {
    return;
  }
  // Stale or forged, unless the unit turns out to have fallen silent just now.
  if (is_connected() && is_elsewhere && now < unheard_at()) {
    doubt_deadline_ = doubt_ ? doubt_deadline_ : unheard_at();
    doubt_ = doubt_.value_or(route);
    return;
  }
  if (is_connected() && !is_elsewhere && now - last_data_ < data_stopped_after) {
    doubt_deadline_ = doubt_ == route ? doubt_deadline_ : now + data_stopped_after;
    doubt_ = route;
    return;
  }
  route_ = route;
  enter(State::handshaking, now);
}

void Session::received(const ControlFrame& frame, Nanos now) {
  const auto match = std::ranges::find_if(pending_, [&](const Pending& each) {
    return each.request.command == frame.command && each.sequence == frame.sequence;
  });
  if (frame.type != FrameType::ack || frame.payload.empty() || match == pending_.end()) {
    return;
  }
  const Request request = match->request;
  pending_.erase(match);
  last_ack_ = now;
  if (state_ == State::leaving && request.command != Command::disconnect) {
    state_deadline_ = pending_.empty() ? now : state_deadline_;
  } else {
    answered(request, frame.payload, now);
  }
}

void Session::answered(const Request& request, ByteSpan answer, Nanos now) {
  const bool accepted = answer[0] == 0;
  switch (request.command) {
    case Command::handshake:
      enter(accepted ? State::waking : State::searching, now);
      if (accepted) {
        answered_from_ = route_.sensor;
        send({Command::device_info}, now);
      }
      break;
    case Command::device_info:
      if (accepted && answer.size() >= 5) {
        firmware_ = firmware_text(load<Firmware>(answer, 1));
      }
      break;
    case Command::heartbeat:
      if (accepted && answer.size() >= 7) {
        const auto reported = static_cast<WorkState>(answer[1]);
        // While it starts, that word is its progress instead.
        status_ = reported == WorkState::initialising ? 0 : load<std::uint32_t>(answer, 3);
        follow_work_state(reported, now);
      }
      send({Command::heartbeat},
           now + (state_ == State::waking ? waking_heartbeat_interval : heartbeat_interval));
      break;
    case Command::sampling:
      if (accepted) {
        enter(State::sampling, now);
      } else {
        if (!std::exchange(refusal_reported_, true)) {
          warnings_.emplace_back("the unit refuses to start sampling; asking until it does");
        }
        send(request, now + retry_interval);
      }
      break;
    case Command::disconnect:
      enter(State::closed, now);
      break;
    case Command::read_extrinsics:
      pose_answered(request, answer, now);
      break;
    case Command::set_mode:
      break;  // Heartbeats show whether it worked.
    default:
      setting_answered(request, accepted, now);
  }
}

void Session::setting_answered(const Request& request, bool accepted, Nanos now) {
  if (!accepted) {
    warnings_.push_back(fmt::format("the unit refused to set {}", request.purpose));
  } else if (request.command == Command::write_parameters) {
    stored_parameters_ = request.payload;
  }
  start_if_configured(now);
}

void Session::pose_answered(const Request& request, ByteSpan answer, Nanos now) {
  if (answer[0] == 0 && answer.size() > sizeof(Extrinsics)) {
    const auto pose = load<Extrinsics>(answer, 1);
    if (pose.is_usable()) {
      extrinsics_ = pose;
      start_if_configured(now);
      return;
    }
  }
  ask_for_pose_again(request, now);
}

void Session::ask_for_pose_again(const Request& request, Nanos now) {
  if (!std::exchange(pose_problem_reported_, true)) {
    warnings_.emplace_back(no_stored_pose);
  }
  send(request, now + ask_again_after);
}

void Session::start_if_configured(Nanos now) {
  if (state_ == State::configuring && std::ranges::none_of(pending_, [](const Pending& each) {
        return is_setting(each.request.command);
      })) {
    enter(State::starting, now);
  }
}

void Session::follow_work_state(WorkState reported, Nanos now) {
  work_state_ = reported;
  const WorkState wanted = settings_.standby ? WorkState::standby : WorkState::normal;
  if (reported == wanted) {
    if (state_ == State::waking) {
      enter(settings_.standby ? State::standby : State::configuring, now);
    }
    return;
  }
  if (state_ != State::waking) {
    enter(State::waking, now);
  }
  // While waking, the deadline is when the mode may be asked for again.
  if (reported != WorkState::initialising && state_deadline_ == never && model_ != &hub_model) {
    send({Command::set_mode, pack(wanted)}, now);
    state_deadline_ = now + ask_again_after;
  }
}

void Session::gave_up(const Request& request, Nanos now) {
  if (request.command == Command::handshake) {
    enter(State::searching, now);
  } else if (request.command == Command::heartbeat || request.command == Command::sampling) {
    send(request, now);
  } else if (request.command == Command::read_extrinsics) {
    ask_for_pose_again(request, now);
  } else if (is_setting(request.command)) {
    warnings_.push_back(
        fmt::format("the unit did not answer when told to set {}", request.purpose));
  }
}

/// Until then, no other address is taken for the unit's.
Nanos Session::unheard_at() const { return std::max(last_ack_, last_data_) + answering_within; }

Nanos Session::lost_at() const {
  return is_connected() ? std::max(last_ack_, last_data_) + lost_after : never;
}

void Session::check_timeouts(Nanos now) {
  if (doubt_ && now >= doubt_deadline_) {
    const Route route = *doubt_;
    doubt_.reset();
    if (route.sensor == route_.sensor ? now - last_data_ >= data_stopped_after * 2 / 3
                                      : now >= unheard_at()) {
      route_ = route;
      enter(State::handshaking, now);
    }
  }
  if (now >= lost_at()) {
    enter(State::searching, now);
  }
  if (now < state_deadline_) {
    return;
  }
  state_deadline_ = never;
  if (state_ == State::configuring && is_pending(Command::read_extrinsics)) {
    state_deadline_ = now + settings_wait;
  } else if (state_ == State::configuring) {
    enter(State::starting, now);
  } else if (state_ == State::sampling) {
    if (now - last_data_ >= ask_again_after) {
      send({Command::sampling, {1}}, now);
    }
    state_deadline_ = now + ask_again_after;
  } else if (state_ == State::leaving && is_pending(Command::disconnect)) {
    enter(State::closed, now);
  } else if (state_ == State::leaving) {
    pending_.clear();
    send({Command::disconnect}, now);
    state_deadline_ = now + leaving_step;
  }
}

void Session::leave(Nanos now) {
  if (state_ < State::leaving) {
    // During a handshake the unit may be connected already, with only its ack still to come.
    enter(state_ == State::searching ? State::closed : State::leaving, now);
  }
}

Session::Output Session::poll(Nanos now) {
  check_timeouts(now);
  const auto is_spent = [&](const Pending& each) {
    return each.due <= now && each.tries >= max_tries;
  };
  for (auto spent = std::ranges::find_if(pending_, is_spent); spent != pending_.end();
       spent = std::ranges::find_if(pending_, is_spent)) {
    const Request request = spent->request;
    pending_.erase(spent);
    gave_up(request, now);
  }
  Output output{.warnings = std::exchange(warnings_, {}),
                .extrinsics = std::exchange(extrinsics_, {})};
  tell_utc(now, output);
  for (Pending& each : pending_) {
    if (each.due <= now) {
      output.frames.push_back(
          {FrameType::request, each.sequence, each.request.command, each.request.payload});
      each.due = now + retry_interval;
      ++each.tries;
    }
  }
  return output;
}

Nanos Session::next_poll() const {
  Nanos next = std::min({state_deadline_, lost_at(), doubt_ ? doubt_deadline_ : never,
                         settings_.send_utc && is_connected() ? pulses_.next_poll() : never});
  for (const Pending& each : pending_) {
    next = std::min(next, each.due);
  }
  return next;
}

}  // namespace lidard::livox::gen1
