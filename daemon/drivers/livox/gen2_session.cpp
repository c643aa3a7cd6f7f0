#include "daemon/drivers/livox/gen2_session.hpp"

#include <fmt/core.h>

#include <cmath>
#include <ranges>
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

// Each write may wear the unit's flash memory, and two hosts that take turns at it both get only
// scraps. So the wait before a unit is taken back grows fourfold, until we have kept it for a
// while.
constexpr Nanos first_wait = 1s;
constexpr Nanos longest_wait = 256s;
constexpr Nanos rivalry_is_over_after = 10min;

bool is_setting(Key key) {
  return key <= Key::imu_destination || key == Key::pose ||
         (key >= Key::sensitivity && key <= Key::imu) || key == Key::first_echo;
}

/// States that the unit leaves by itself, or that no setting ends.
bool is_busy(WorkState state) { return state >= WorkState::error && state <= WorkState::upgrading; }

}  // namespace

void Session::warn_once(const std::string& text) {
  if (!std::ranges::contains(warned_, text)) {
    warned_.push_back(text);
    output_.warnings.push_back(text);
  }
}

void Session::write(const Setting& setting) {
  requests_.push_back({Command::write_keys, encode_keys(setting.keys), setting.purpose});
}

/// Each is a request of its own, so that one that the unit refuses costs no other.
std::vector<Session::Setting> Session::wanted_settings() const {
  const Settings settings = feasible();
  const UnitPorts own = ports_of(model_);
  const Ipv4 data_address = data_destination().address;
  std::vector<Setting> wanted{
      {{{Key::point_destination, pack(data_address, ports_.data, own.points)},
        {Key::imu_destination, pack(data_address, ports_.imu, own.imu)}},
       "where its data goes"}};
  const auto add = [&](Key key, auto value, std::string_view purpose) {
    wanted.push_back({{{key, pack(value)}}, purpose});
  };
  const bool is_dual = is_avia2(model_) && settings.return_mode == ReturnMode::dual;
  add(Key::data_type, is_dual ? dual_type : millimetre_type, "the point type");
  if (is_avia2(model_)) {
    add(Key::first_echo, settings.return_mode == ReturnMode::first, "the return mode");
  }
  add(Key::imu, settings_.imu, "the IMU");
  if (is_hap(model_)) {
    add(Key::hold_points, false, "the sending of points");
  } else {
    wanted.front().keys[Key::push_destination] = pack(host_, ports_.control, own.push);
  }
  if (settings.repetitive_scan) {
    add(Key::pattern, *settings.repetitive_scan, "the scan pattern");
  }
  if (settings.high_sensitivity) {
    add(Key::sensitivity, *settings.high_sensitivity, "its sensitivity");
  }
  add(Key::target_state, wanted_state(), "its work state");
  return wanted;
}

bool Session::unit_has(Key key, const Bytes& value) const {
  // A HAP is idle after a restart, whatever its target says.
  const WorkState state = value_of<WorkState>(values_, Key::state).value_or(wanted_state());
  if (key == Key::target_state && state <= WorkState::idle && state != wanted_state()) {
    return false;
  }
  // A destination ends with the unit's own port, which some units give as 0.
  const auto significant = [](const Bytes& bytes) { return bytes | std::views::take(6); };
  const auto found = values_.find(key);
  return found != values_.end() &&
         std::ranges::equal(significant(found->second), significant(value));
}

void Session::write_differences() {
  for (const std::string& text : Feasible(settings_, model_).warnings()) {
    warn_once(text);
  }
  for (Setting& setting : wanted_settings()) {
    std::erase_if(setting.keys,
                  [this](const auto& each) { return unit_has(each.first, each.second); });
    if (!setting.keys.empty()) {
      write(setting);
    }
  }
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
  redirection_.reset();
  if (state == State::searching) {
    values_.clear();
    rewrites_ = 0;
    is_ours_ = false;
  } else if (state == State::probing) {
    last_heard_ = now;
  } else if (state == State::configuring) {
    is_ours_ = true;
    must_rewrite_ = false;
    write_differences();
    state_ = requests_.empty() ? State::waking : state;
  } else if (state == State::leaving) {
    write({{{Key::target_state, pack(WorkState::idle)}}, "standby"});
  }
  std::erase_if(values_, [](const auto& each) { return is_setting(each.first); });
}

void Session::discovered(Nanos now) {
  if (state_ == State::searching) {
    enter(State::probing, now);
  }
}

void Session::change(const Settings& settings, Nanos now) {
  if (std::exchange(settings_, settings) != settings && is_connected()) {
    warned_.clear();
    rewrites_ = 0;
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
      if (is_setting(key) || (key >= Key::firmware && key <= Key::faults)) {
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
  const auto pose = value_of<Extrinsics>(values_, Key::pose);
  if (value_of<std::uint8_t>(values_, Key::firmware_type) == 0) {
    obstacle_ = "the unit is in its boot loader, and gives no data; flash it with Livox Viewer";
  } else if (settings_.pose_from_unit && (!pose || !pose->is_usable())) {
    obstacle_ = no_stored_pose;
  } else {
    obstacle_ = {};
    output_.extrinsics = settings_.pose_from_unit ? pose : std::nullopt;
    enter(State::configuring, now);
  }
}

void Session::judge_state(Nanos now) {
  const auto reported = value_of<WorkState>(values_, Key::state);
  const bool is_flowing = now - last_data_ < flowing_within;
  const State settled = settings_.standby ? State::standby : State::sampling;
  const bool may_rewrite = must_rewrite_ && rewrites_ < max_rewrites;
  if (!may_rewrite) {
    judge_destination(now);
  }
  const bool is_calm = redirection_ || (state_ == settled && (is_flowing || settings_.standby));
  due_ = now + (is_calm ? quiet_check_interval : eager_check_interval);
  if (redirection_) {
    if (now - redirection_->since >= redirection_->wait) {
      taken_back_ = now;
      enter(State::probing, now);
    }
  } else if (may_rewrite && now - entered_ > write_again_after) {
    ++rewrites_;
    enter(State::probing, now);
  } else if (reported == wanted_state()) {
    if (state_ != settled) {
      enter(settled, now);
    }
  } else if (state_ == settled ||
             (reported && !is_busy(*reported) && now - entered_ > write_again_after)) {
    enter(State::probing, now);  // It may have restarted, and forgotten its settings.
  }
}

void Session::judge_destination(Nanos now) {
  const auto bytes = value_of<std::array<std::uint8_t, 6>>(values_, Key::point_destination);
  const Endpoint destination =
      bytes ? Endpoint{load<Ipv4>(*bytes, 0), load<std::uint16_t>(*bytes, 4)} : data_destination();
  if (destination == data_destination()) {
    redirection_.reset();
    has_sent_to_us_ = true;
  } else if (!redirection_) {
    last_wait_ = now - taken_back_ > rivalry_is_over_after ? first_wait
                                                           : std::min(4 * last_wait_, longest_wait);
    redirection_ = {destination, now, last_wait_, has_sent_to_us_ && !destination.address.is_any()};
  }
}

bool Session::answers_without_data() const {
  return state_ == State::sampling && !redirection_ &&
         last_heard_ - std::max(last_data_, entered_) > 1s;
}

Nanos Session::lost_at() const {
  if (state_ == State::leaving) {
    return entered_ + time_to_leave;
  }
  return state_ == State::searching || state_ == State::closed
             ? never
             : std::max(last_heard_, last_data_) + unit_lost_after;
}

void Session::read_what_is_due() {
  const auto read = [this](const std::vector<Key>& keys) {
    requests_.push_back({Command::read_keys, encode_read(keys)});
  };
  if (state_ != State::probing) {
    // A HAP's pushes go to a port that all programs share.
    read(is_hap(model_)
             ? std::vector{Key::state, Key::point_destination, Key::hap_faults, Key::diagnosis}
             : std::vector{Key::state, Key::point_destination});
    return;
  }
  read(settings_.pose_from_unit ? std::vector{Key::firmware_type, Key::firmware, Key::pose}
                                : std::vector{Key::firmware_type, Key::firmware});
  // Apart from those, since a unit that lacks one of the keys may give none.
  std::vector keys{Key::state};
  for (const Setting& setting : wanted_settings()) {
    std::ranges::copy(setting.keys | std::views::keys, std::back_inserter(keys));
  }
  read(keys);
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
      read_what_is_due();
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
