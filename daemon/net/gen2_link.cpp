#include "daemon/net/gen2_link.hpp"

#include <fmt/core.h>

#include "daemon/livox/gen2_faults.hpp"

namespace lidard {
namespace {

using Gen2State = gen2::Session::State;
using gen2::Key;

std::string firmware_of(const gen2::Keys& values) {
  const auto parts = gen2::value_of<std::array<std::uint8_t, 4>>(values, Key::firmware);
  return parts ? fmt::format("{:02}.{:02}.{:02}{:02}", (*parts)[0], (*parts)[1], (*parts)[2],
                             (*parts)[3])
               : "";
}

std::vector<Problem> faults_of(const gen2::Keys& values) {
  using Codes = std::array<std::uint32_t, 8>;
  std::vector<Problem> problems;
  for (const std::uint32_t code : gen2::value_of<Codes>(values, Key::faults).value_or(Codes{})) {
    const gen2::Fault* fault = gen2::find_fault(code);
    const std::string id = fmt::format("fault {:#06x}", code >> 16U);
    const std::string name = fault ? std::string(fault->name) : id;
    if (gen2::level_of(code) >= 2 && std::ranges::count(problems, name, &Problem::name) == 0) {
      problems.push_back({name, gen2::level_of(code) == 2 ? Severity::warning : Severity::error,
                          fault ? fmt::format("{} ({})", fault->text, id)
                                : "the unit reports " + id + "; see its manual"});
    }
  }
  return problems;
}

}  // namespace

Gen2Link::Gen2Link(boost::asio::io_context& io, Receiver& receiver, Plan plan)
    : Link(receiver, std::move(plan)),
      control_(io, UdpSocket({plan_.bind_address}), plan_.vitals,
               ControlSocket::Gen2Handler([this](Ipv4 sender, const gen2::ControlFrame& frame) {
                 if (sender == address()) {
                   step([&](Nanos now) { session_.received(frame, now); });
                 } else {
                   plan_.vitals->add(Count::stranger);
                 }
               })),
      ports_{inlet_->data.port(), control_.socket().local().port, inlet_->imu_port()},
      session_(model_, plan_.settings, ports_),
      timer_(io, [this] { step([](Nanos) {}); }) {}

/// Applies an event to the session, then does what the session asks for.
void Gen2Link::step(const std::function<void(Nanos)>& event) {
  const Nanos now = steady_now();
  const Gen2State before = session_.state();
  const Ipv4 old_address = address();
  session_.data_arrived(plan_.vitals->last_arrival);
  event(now);
  is_attached_ = is_attached_ && address() == old_address && before != Gen2State::searching &&
                 (before != Gen2State::standby || session_.state() == before);
  if (session_.is_connected() && !std::exchange(is_attached_, true)) {
    if (attach_feed()) {
      say(Severity::info, fmt::format("connected to {} {} at {}", model_ ? model_->name : "unit",
                                      serial(), to_string(address())));
    } else {
      session_.leave(now);
    }
  }
  const gen2::Session::Output output = session_.poll(now);
  if (output.extrinsics) {
    plan_.pose_read(*output.extrinsics);
  }
  if (output.frame) {
    control_.socket().send(gen2::encode(*output.frame), session_.route().unit);
  }
  for (const std::string& warning : output.warnings) {
    say(Severity::warning, warning);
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
}

void Gen2Link::change(const gen1::Settings& settings) {
  step([&](Nanos now) { session_.change(settings, now); });
}

void Gen2Link::leave() {
  step([&](Nanos now) { session_.leave(now); });
}

LinkReport Gen2Link::report() const {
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
  return {.state = states.at(static_cast<std::size_t>(session_.state())),
          .firmware = firmware_of(values),
          .data_port = ports_.data,
          .answers_without_data = session_.answers_without_data(),
          .temperature_c = centidegrees ? std::optional(*centidegrees / 100.0) : std::nullopt,
          .problems = faults_of(values)};
}

void Gen2Link::log_change(Gen2State before) {
  if (is_searching() && before != Gen2State::probing) {
    say(Severity::warning,
        "lost " + to_string(address()) + "; check its cable and power; waiting for it to return");
  } else if (session_.state() == Gen2State::sampling) {
    say(Severity::info, fmt::format("sampling to UDP port {}; firmware {}", ports_.data,
                                    firmware_of(session_.values())));
  } else if (session_.state() == Gen2State::standby) {
    say(Severity::info, "in standby, as configured");
  }
}

}  // namespace lidard
