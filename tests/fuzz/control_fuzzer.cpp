// Control frames of both generations, and the sessions that act on them. An input is a script,
// whose answers carry the numbers that the session expects.
#include <bitset>

#include "daemon/drivers/livox/gen1_session.hpp"
#include "daemon/drivers/livox/gen2_faults.hpp"
#include "daemon/drivers/livox/gen2_session.hpp"
#include "daemon/drivers/livox/hub_control.hpp"
#include "daemon/drivers/livox/hub_lidars.hpp"
#include "tests/fuzz/audit.hpp"
#include "tests/fuzz/fuzzers.hpp"
#include "tests/support/capture_files.hpp"

namespace lidard::test {
namespace {

Settings chosen_settings(Choices& choices) {
  const std::bitset<16> on = choices.any<std::uint16_t>();
  const auto maybe = [&](std::size_t bit) {
    return on[bit] ? std::optional(on[15]) : std::nullopt;
  };
  return {static_cast<ReturnMode>(on.to_ulong() % 4),
          !on[2],
          on[3],
          on[4],
          on[5],
          on[6],
          maybe(7),
          maybe(8),
          maybe(9),
          maybe(10),
          on[11] ? std::optional(Ipv4{{224, 1, 1, 5}}) : std::nullopt};
}

void check_serial(const std::string& serial) {
  promise(normalise_serial(serial) == serial, "a serial is letters and digits");
}

/// What differs between the generations.
struct First {
  using Frame = gen1::ControlFrame;

  static std::vector<Frame> parse(ByteSpan bytes) { return gen1::parse_control(bytes); }
  static void turn_to_answer(Frame& frame, std::uint8_t kind) {
    frame.type = static_cast<gen1::FrameType>(1 + kind / 250);
    frame.command = kind == 255 ? gen1::Command::announcement : frame.command;
  }

  void sighted(Ipv4 address, Nanos now) { session.announced({address, {}}, now); }

  void receive(const Frame& frame, Nanos now) {
    if (const auto announcement = gen1::parse_announcement(frame)) {
      check_serial(announcement->serial);
    }
    const bool was_connected = session.is_connected();
    session.received(frame, now);
    roll.received(frame, now);
    if (is_hub && session.is_connected() && !was_connected) {
      roll.connected(now);
    }
    for (const auto& [serial, lidar] : roll.lidars()) {
      check_serial(serial);
      roll.want(serial, settings);
    }
    promise(roll.lidars().size() < 256, "a Hub's list is bounded");
  }

  std::vector<Frame> poll(Nanos now) {
    std::vector<Frame> frames = session.poll(now).frames;
    if (!session.is_connected()) {
      std::ranges::copy(roll.farewell() ? std::vector{*roll.farewell()} : std::vector<Frame>(),
                        std::back_inserter(frames));
      roll.disconnected();
    }
    std::ranges::copy(roll.poll(now).frames, std::back_inserter(frames));
    return frames;
  }

  Nanos next_poll() const { return std::min(session.next_poll(), roll.next_poll()); }

  Settings settings;
  gen1::Session session;
  bool is_hub;
  gen1::HubLidars roll;
};

struct Second {
  using Frame = gen2::ControlFrame;

  static std::vector<Frame> parse(ByteSpan bytes) {
    const auto frame = gen2::parse_control(bytes);
    return frame ? std::vector{*frame} : std::vector<Frame>();
  }
  static void turn_to_answer(Frame& frame, std::uint8_t kind) {
    frame.is_ack = kind != 254;
    if (kind >= 250) {
      frame.command = kind == 255 ? gen2::Command::discovery : gen2::Command::push;
    }
  }

  void sighted(Ipv4 /*address*/, Nanos now) { session.discovered(now); }

  void receive(const Frame& frame, Nanos now) {
    for (const auto& identity :
         {gen2::parse_identity(frame), gen2::parse_read_identity(frame, {.port = 56100})}) {
      check_serial(identity ? identity->serial : "NONE");
    }
    session.received(frame, now);
    promise(session.values().size() < 32 && gen2::faults_of(session.values(), true).size() < 64,
            "what a unit says is bounded");
  }

  std::vector<Frame> poll(Nanos now) { return session.poll(now).frames; }
  Nanos next_poll() const { return session.next_poll(); }

  Settings settings;
  gen2::Session session;
};

enum Event : std::uint8_t {
  answer,
  raw_frame,
  sighting,
  data,
  next_poll,
  delay,
  reload,
  stop,
  event_count
};

template <class Host>
void converse(Host host, Choices& choices) {
  Nanos now = 1h;
  std::deque<typename Host::Frame> asked(1);
  const auto poll = [&] {
    for (const auto& frame : host.poll(now)) {
      promise(Host::parse(encode(frame)) == std::vector{frame}, "what is sent can be parsed");
      asked.push_front(frame);
    }
    promise(host.next_poll() > now, "a session that has been polled can wait");
  };
  const auto receive = [&](ByteSpan bytes) {
    for (const auto& frame : Host::parse(bytes)) {
      host.receive(frame, now);
    }
  };
  const auto wait_for_poll = [&] { now = host.next_poll() == never ? now : host.next_poll(); };
  for (; !choices.is_spent(); poll()) {
    switch (choices.below(event_count)) {
      case answer: {
        const std::uint8_t kind = choices.byte();
        auto frame = asked[kind % std::min(asked.size(), 8UL)];
        Host::turn_to_answer(frame, kind);
        const ByteSpan payload = choices.bytes(choices.byte());
        frame.payload.assign(payload.begin(), payload.end());
        receive(encode(frame));
        break;
      }
      case raw_frame:
        receive(choices.bytes(choices.byte()));
        break;
      case sighting:
        host.sighted({{10, 0, 0, choices.below(2)}}, now);
        break;
      case data:
        host.session.data_arrived(now);
        break;
      case next_poll:
        for (int left = choices.below(32); left >= 0; --left, poll()) {
          wait_for_poll();
        }
        break;
      case delay:
        now += choices.time(34);
        host.session.set_utc_offset(choices.time(62));
        break;
      case reload:
        host.session.change(host.settings = chosen_settings(choices), now);
        break;
      default:
        host.session.leave(now);
    }
  }
  const Nanos limit = now + 500ms;
  host.session.leave(now);
  for (poll(); host.session.state() != decltype(host.session)::State::closed; poll()) {
    now = host.next_poll();
    promise(now <= limit, "leaving takes half a second");
  }
}

void run_control(ByteSpan input) {
  Choices choices(input);
  const std::size_t index = choices.below(all_models.size() + 3);
  const LivoxModel* model = index < all_models.size() ? &all_models.at(index) : nullptr;
  const Settings settings = chosen_settings(choices);
  const bool is_hub = index == all_models.size();
  if (model ? model->generation == Generation::second : index == all_models.size() + 1) {
    converse(Second{settings, {model, settings, {}, {1, 2, 3}}}, choices);
  } else {
    converse(First{settings, {is_hub ? &gen1::hub_model : model, settings, {1, 2, 3}}, is_hub},
             choices);
  }
}

std::vector<Bytes> control_seeds() {
  using gen2::Key;
  const auto reply = [](const Bytes& payload, std::uint8_t back = 0) {
    return pack(answer, back, static_cast<std::uint8_t>(payload.size())) + payload;
  };
  const auto raw = [](const Bytes& frame) {
    return pack(raw_frame, static_cast<std::uint8_t>(frame.size())) + frame;
  };
  const SerialField serial = to_field("ABC1");
  const Bytes ok = reply({0});
  const Bytes running{0, 1, 0, 0, 0, 0, 0};
  const Bytes keys =
      gen2::encode_keys({{Key::state, {1}},
                         {Key::serial, pack(serial)},
                         {Key::product, bytes_of("Mid-360")},
                         {Key::pose, pack(Extrinsics{})},
                         {Key::point_destination, Bytes(8)},
                         {Key::faults, pack(std::array{0x01040002U, 0U, 0U, 0U, 0U, 0U, 0U, 0U})},
                         {Key::hap_faults, Bytes(8, 0xF0)}});
  const Bytes read =
      reply(Bytes(keys.begin(), keys.begin() + 1) + Bytes(2) + Bytes(keys.begin() + 4, keys.end()));
  const Bytes later{data, next_poll, 0};
  return {Bytes{5, 0, 0, sighting, 0} + ok + reply(running, 1) + ok + reply({0}, 1) +
              reply({0}, 2) + ok + later + reply(running) +
              raw(encode(gen1::to_frame({"ABC1", 7}, 0))),
          Bytes{3, 0xF0, 0x07, sighting, 0} + ok + reply(running, 1) + reply(Bytes(25)) + later,
          Bytes{11, 0x50, 0, sighting, 0} + ok +
              reply(Bytes{0, 1} + pack(gen1::ListedLidar{serial, 3, {}, 1, 1})) +
              reply(Bytes{0, 1} + pack(gen1::LidarState{serial, gen1::WorkState::normal})) + ok +
              ok + reply(Bytes{0, 1} + pack(gen1::LidarPose{{0, serial}})) + later,
          Bytes{6, 0x40, 0, sighting, 0} + read + ok + ok + ok + ok + read + later + read +
              reply(keys, 254) +
              raw(encode(gen2::ControlFrame{.is_ack = true,
                                            .payload = gen2::encode_identity({"ABC1", 9})}))};
}

}  // namespace

const Fuzzer control_fuzzer{"control", run_control, control_seeds};

}  // namespace lidard::test
