#include "daemon/drivers/livox/gen2_session.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "daemon/drivers/livox/gen2_data.hpp"

namespace lidard::livox::gen2 {
namespace {

constexpr Nanos resend_after = 100ms;
constexpr int tries_for_a_write = 10;
constexpr Nanos quiet_check_interval = 800ms;
constexpr Nanos eager_check_interval = 200ms;
constexpr Nanos unit_lost_after = 3s;
constexpr Nanos flowing_within = 300ms;
constexpr Nanos write_again_after = 2s;
constexpr Nanos time_to_leave = 400ms;
constexpr int max_rewrites = 10;

/// States that the unit leaves by itself, or that no setting ends.
bool is_busy(WorkState state) { return state >= WorkState::error && state <= WorkState::upgrading; }

}  // namespace

void Session::warn_once(const std::string& text) {
  if (!std::ranges::contains(warned_, text)) {
    warned_.push_back(text);
    output_.warnings.push_back(text);
  }
}

void Session::write(const Keys& keys, std::string_view purpose) {
  requests_.push_back({Command::write_keys, encode_keys(keys), purpose});
}

Keys Session::destinations() const {
  const UnitPorts own = ports_of(model_);
  Keys keys{{Key::point_destination, pack(data_address(), ports_.data, own.points)},
            {Key::imu_destination, pack(data_address(), ports_.imu, own.imu)}};
  if (!is_hap(model_)) {
    keys[Key::push_destination] = pack(route_.host, ports_.control, own.push);
  }
  return keys;
}

/// A key to a request, so that one that the unit refuses costs no other.
void Session::write_settings() {
  const Feasible possible(settings_, model_);
  const Settings& settings = possible.settings;
  std::ranges::for_each(possible.warnings(), [this](const std::string& text) { warn_once(text); });
  write(destinations(), "where its data goes");
  const bool is_dual = is_avia2(model_) && settings.return_mode == ReturnMode::dual;
  write({{Key::data_type, {is_dual ? dual_type : millimetre_type}}}, "the point type");
  if (is_avia2(model_)) {
    write({{Key::first_echo, pack(settings.return_mode == ReturnMode::first)}}, "the return mode");
  }
  write({{Key::imu, pack(settings_.imu)}}, "the IMU");
  if (is_hap(model_)) {
    write({{Key::hold_points, {0}}}, "the sending of points");
  }
  if (settings.repetitive_scan) {
    write({{Key::pattern, pack(*settings.repetitive_scan)}}, "the scan pattern");
  }
  if (settings.high_sensitivity) {
    write({{Key::sensitivity, pack(*settings.high_sensitivity)}}, "its sensitivity");
  }
  write({{Key::target_state, pack(wanted_state())}}, "its work state");
}

void Session::enter(State state, Nanos now) {
  state_ = state;
  entered_ = now;
  if (state == State::sampling || state == State::standby) {
    return;
  }
  requests_.clear();
  ++sequence_;
  tries_ = 0;
  due_ = state == State::searching || state == State::closed ? never : now;
  if (state == State::searching || state == State::probing) {
    values_.clear();
    last_heard_ = now;
    rewrites_ = 0;
    is_ours_ = is_ours_ && state == State::probing;
  } else if (state == State::configuring) {
    is_ours_ = true;
    must_rewrite_ = false;
    write_settings();
  } else if (state == State::leaving) {
    write({{Key::target_state, pack(WorkState::idle)}}, "standby");
  }
}

void Session::discovered(Route route, Nanos now) {
  // While the unit is heard, an answer from elsewhere is stale or forged.
  const bool is_heard =
      now - last_data_ <= flowing_within ||
      (is_connected() && route.unit != route_.unit &&
       now - std::max(last_heard_, last_data_) < quiet_check_interval + 3 * resend_after);
  if (state_ == State::searching || (state_ < State::leaving && route != route_ && !is_heard)) {
    route_ = route;
    enter(State::probing, now);
  }
}

void Session::change(const Settings& settings, Nanos now) {
  if (std::exchange(settings_, settings) != settings && is_connected()) {
    warned_.clear();
    enter(State::probing, now);
  }
}

void Session::leave(Nanos now) {
  if (state_ < State::leaving) {
    enter(is_ours_ && settings_.standby_at_stop ? State::leaving : State::closed, now);
  }
}

void Session::received(const ControlFrame& frame, Nanos now) {
  const bool is_answer = frame.is_ack && !frame.payload.empty() && !requests_.empty() &&
                         frame.command == requests_.front().command && frame.sequence == sequence_;
  if (!is_answer && frame.command != Command::push) {
    return;
  }
  last_heard_ = now;
  if (frame.command == Command::write_keys) {
    must_rewrite_ = must_rewrite_ || frame.payload[0] == not_now;
    if (frame.payload[0] != accepted) {
      warn_once(
          fmt::format(fmt::runtime(frame.payload[0] == needs_reboot
                                       ? "the unit must be restarted before {} is as configured"
                                       : "the unit refused to set {}"),
                      requests_.front().purpose));
    }
  } else {
    for (auto& [key, value] : parse_keys(frame.payload, is_answer ? 3 : 4)) {
      // Only so many keys are of use, and a unit must not make this grow.
      if (key == Key::pose || key == Key::point_destination ||
          (key >= Key::firmware && key <= Key::faults)) {
        values_[key] = std::move(value);
      }
    }
  }
  if (is_answer) {
    finish_request(now);
  }
}

void Session::finish_request(Nanos now) {
  requests_.pop_front();
  ++sequence_;
  tries_ = 0;
  due_ = now;
  if (!requests_.empty()) {
    return;
  }
  if (state_ == State::probing) {
    judge_probe(now);
  } else if (state_ == State::configuring) {
    enter(State::waking, now);
  } else if (state_ == State::leaving) {
    enter(State::closed, now);
  } else {
    judge_state(now);
  }
}

void Session::judge_probe(Nanos now) {
  due_ = now + quiet_check_interval;
  if (value_of<std::uint8_t>(values_, Key::firmware_type) == 0) {
    warn_once("the unit is in its boot loader, and gives no data; flash it with Livox Viewer");
    return;
  }
  if (settings_.pose_from_unit) {
    const auto pose = value_of<Extrinsics>(values_, Key::pose);
    if (!pose || !pose->is_usable()) {
      warn_once(std::string(no_stored_pose));
      return;
    }
    output_.extrinsics = pose;
  }
  enter(State::configuring, now);
}

void Session::judge_state(Nanos now) {
  const auto reported = value_of<WorkState>(values_, Key::state);
  const bool is_flowing = now - last_data_ < flowing_within;
  const State settled = settings_.standby ? State::standby : State::sampling;
  due_ = now + (state_ == settled && (is_flowing || settings_.standby) ? quiet_check_interval
                                                                       : eager_check_interval);
  const auto destination = value_of<std::array<std::uint8_t, 6>>(values_, Key::point_destination);
  const bool is_redirected = destination && pack(*destination) != pack(data_address(), ports_.data);
  if (is_redirected && now - entered_ > write_again_after) {
    warn_once(
        "the unit's data was sent elsewhere, and is being taken back; another driver may be using "
        "it");
    enter(State::configuring, now);
  } else if (must_rewrite_ && rewrites_ < max_rewrites && now - entered_ > write_again_after) {
    ++rewrites_;
    enter(State::configuring, now);
  } else if (reported == wanted_state()) {
    if (state_ != settled) {
      enter(settled, now);
    }
  } else if (state_ == settled ||
             (reported && !is_busy(*reported) && now - entered_ > write_again_after)) {
    enter(State::probing, now);  // It may have restarted, and forgotten its settings.
  }
}

bool Session::answers_without_data() const {
  return state_ == State::sampling && last_heard_ - std::max(last_data_, entered_) > 1s;
}

Nanos Session::lost_at() const {
  if (state_ == State::leaving) {
    return entered_ + time_to_leave;
  }
  return state_ == State::searching || state_ == State::closed
             ? never
             : std::max(last_heard_, last_data_) + unit_lost_after;
}

std::vector<Key> Session::keys_to_read() const {
  if (state_ == State::probing) {
    return settings_.pose_from_unit ? std::vector{Key::firmware_type, Key::firmware, Key::pose}
                                    : std::vector{Key::firmware_type, Key::firmware};
  }
  // A HAP's pushes go to a port that all programs share.
  return is_hap(model_)
             ? std::vector{Key::state, Key::point_destination, Key::hap_faults, Key::diagnosis}
             : std::vector{Key::state, Key::point_destination};
}

Session::Output Session::poll(Nanos now) {
  if (now >= lost_at()) {
    enter(state_ == State::leaving ? State::closed : State::searching, now);
  }
  if (now >= due_ && state_ == State::configuring && tries_ >= tries_for_a_write) {
    warn_once(
        fmt::format("the unit did not answer when told to set {}", requests_.front().purpose));
    must_rewrite_ = true;
    finish_request(now);
  }
  if (now >= due_) {
    if (requests_.empty()) {
      requests_.push_back({Command::read_keys, encode_read(keys_to_read())});
    }
    sequence_ = std::max<std::uint16_t>(sequence_, 1);
    output_.frames.push_back({.sequence = sequence_,
                              .command = requests_.front().command,
                              .payload = requests_.front().payload});
    tries_ = std::min(tries_ + 1, tries_for_a_write);
    due_ = now + resend_after;
  }
  if (const auto pulse = tells_utc() ? pulses_.poll(now) : std::nullopt) {
    output_.frames.push_back({.sequence = sequence_,
                              .command = Command::gps_time,
                              .payload = pack(std::uint8_t{2}, pulse->count())});
  }
  return std::exchange(output_, {});
}

Nanos Session::next_poll() const {
  return std::min({due_, lost_at(), tells_utc() ? pulses_.next_poll() : never});
}

}  // namespace lidard::livox::gen2
