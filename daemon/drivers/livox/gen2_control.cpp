#include "daemon/drivers/livox/gen2_control.hpp"

#include <zlib.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/crc.hpp>

#include "daemon/drivers/livox/gen1_control.hpp"

namespace lidard::livox::gen2 {
namespace {

constexpr std::size_t checked_head_bytes = 18;
constexpr std::size_t head_bytes = 24;

/// The head's and the payload's.
Bytes crcs_of(ByteSpan head, ByteSpan payload) {
  boost::crc_ccitt_false_t head_crc;
  head_crc.process_bytes(head.data(), checked_head_bytes);
  return pack(static_cast<std::uint16_t>(head_crc.checksum()),
              static_cast<std::uint32_t>(::crc32_z(0, payload.data(), payload.size())));
}

}  // namespace

Bytes encode(const ControlFrame& frame) {
  Bytes bytes =
      pack(gen1::start_of_frame, std::uint8_t{0},
           static_cast<std::uint16_t>(head_bytes + frame.payload.size()), frame.sequence,
           frame.command, frame.is_ack, frame.is_from_unit, std::array<std::uint8_t, 6>{});
  append_bytes(bytes, crcs_of(bytes, frame.payload));
  append_bytes(bytes, frame.payload);
  return bytes;
}

std::optional<ControlFrame> parse_control(ByteSpan datagram) {
  if (datagram.size() < head_bytes || datagram[0] != gen1::start_of_frame || datagram[1] != 0 ||
      load<std::uint16_t>(datagram, 2) != datagram.size()) {
    return std::nullopt;
  }
  const ByteSpan payload = datagram.subspan(head_bytes);
  if (!std::ranges::equal(crcs_of(datagram, payload),
                          datagram.first(head_bytes).subspan(checked_head_bytes))) {
    return std::nullopt;
  }
  return ControlFrame{load<std::uint32_t>(datagram, 4), load<Command>(datagram, 8),
                      datagram[10] == 1, datagram[11] == 1, Bytes(payload.begin(), payload.end())};
}

void append_keys(Bytes& bytes, const Keys& keys) {
  for (const auto& [key, value] : keys) {
    append(bytes, key, static_cast<std::uint16_t>(value.size()));
    append_bytes(bytes, value);
  }
}

Bytes encode_keys(const Keys& keys) {
  Bytes bytes = pack(static_cast<std::uint16_t>(keys.size()), std::uint16_t{0});
  append_keys(bytes, keys);
  return bytes;
}

Bytes encode_read(const std::vector<Key>& keys) {
  Bytes bytes = pack(static_cast<std::uint16_t>(keys.size()), std::uint16_t{0});
  for (const Key key : keys) {
    append(bytes, key);
  }
  return bytes;
}

Keys parse_keys(ByteSpan payload, std::size_t offset) {
  Keys keys;
  while (offset + 4 <= payload.size()) {
    const std::size_t length = load<std::uint16_t>(payload, offset + 2);
    if (offset + 4 + length > payload.size()) {
      break;
    }
    const ByteSpan value = payload.subspan(offset + 4, length);
    keys[load<Key>(payload, offset)].assign(value.begin(), value.end());
    offset += 4 + length;
  }
  return keys;
}

std::optional<Identity> parse_identity(const ControlFrame& frame) {
  const Bytes& bytes = frame.payload;
  if (frame.command != Command::discovery || !frame.is_ack || bytes.size() < 24 ||
      bytes[0] != accepted) {
    return std::nullopt;
  }
  const auto serial = serial_at(bytes, 2);
  return serial ? std::optional(Identity{
                      *serial, bytes[1], {load<Ipv4>(bytes, 18), load<std::uint16_t>(bytes, 22)}})
                : std::nullopt;
}

Bytes encode_identity(const Identity& identity) {
  return pack(accepted, identity.device_type, to_field(identity.serial), identity.commands.address,
              identity.commands.port);
}

std::optional<Identity> parse_read_identity(const ControlFrame& frame, const Endpoint& from) {
  Keys keys =
      frame.command == Command::read_keys && frame.is_ack ? parse_keys(frame.payload, 3) : Keys{};
  const auto serial =
      value_of<SerialField>(keys, Key::serial) ? serial_at(keys[Key::serial], 0) : std::nullopt;
  if (!serial) {
    return std::nullopt;
  }
  Identity identity{*serial, 0, from};
  const std::string product(keys[Key::product].begin(), keys[Key::product].end());
  // A name comes before those that start with it.
  for (const LivoxModel& model : all_models) {
    if (model.generation == Generation::second && ports_of(&model).commands == from.port &&
        (is_hap(&model) || boost::algorithm::icontains(product, model.name))) {
      identity.device_type = model.device_type;
    }
  }
  // A Mid-360S calls itself a Mid-360. Its firmware's first number is its own type.
  const std::uint8_t of_mid360s = model_named("Mid-360S").device_type;
  if (identity.device_type == model_named("Mid-360").device_type &&
      value_of<std::uint8_t>(keys, Key::firmware) == of_mid360s) {
    identity.device_type = of_mid360s;
  }
  return identity;
}

}  // namespace lidard::livox::gen2
