#include "daemon/drivers/livox/gen1_control.hpp"

#include <algorithm>
#include <array>
#include <boost/crc.hpp>
#include <stdexcept>

namespace lidard::livox::gen1 {
namespace {

constexpr std::uint8_t version = 1;
constexpr std::size_t crc16_at = 7;
constexpr std::size_t payload_at = 11;
constexpr std::size_t overhead = payload_at + 4;

std::uint16_t crc16(ByteSpan bytes) {
  return boost::crc<16, 0x1021, 0x9232, 0, true, true>(bytes.data(), bytes.size());
}

std::uint32_t crc32(ByteSpan bytes) {
  return static_cast<std::uint32_t>(
      boost::crc<32, 0x04C11DB7, 0xAFE50D95, 0xFFFFFFFF, true, true>(bytes.data(), bytes.size()));
}

}  // namespace

Bytes encode(const ControlFrame& frame) {
  Bytes bytes =
      pack(start_of_frame, version, static_cast<std::uint16_t>(overhead + frame.payload.size()),
           frame.type, frame.sequence);
  append(bytes, crc16(bytes), frame.command);
  append_bytes(bytes, frame.payload);
  append(bytes, crc32(bytes));
  return bytes;
}

std::vector<ControlFrame> parse_control(ByteSpan datagram) {
  std::vector<ControlFrame> frames;
  while (!datagram.empty()) {
    if (datagram.size() < overhead || datagram[0] != start_of_frame || datagram[1] != version ||
        load<std::uint16_t>(datagram, crc16_at) != crc16(datagram.first(crc16_at))) {
      return {};
    }
    const std::size_t length = load<std::uint16_t>(datagram, 2);
    if (length < overhead || length > datagram.size() ||
        load<std::uint32_t>(datagram, length - 4) != crc32(datagram.first(length - 4))) {
      return {};
    }
    const ByteSpan payload = datagram.subspan(payload_at, length - overhead);
    frames.push_back({load<FrameType>(datagram, 4), load<std::uint16_t>(datagram, 5),
                      load<Command>(datagram, 9), Bytes(payload.begin(), payload.end())});
    datagram = datagram.subspan(length);
  }
  return frames;
}

std::optional<Announcement> parse_announcement(const ControlFrame& frame) {
  if (frame.command != Command::announcement || frame.payload.size() <= sizeof(SerialField)) {
    return std::nullopt;
  }
  const auto serial = serial_at(frame.payload, 0);
  if (!serial) {
    return std::nullopt;
  }
  return Announcement{*serial, frame.payload[sizeof(SerialField)]};
}

ControlFrame to_frame(const Announcement& announcement, std::uint16_t sequence) {
  return {FrameType::message, sequence, Command::announcement,
          pack(to_field(announcement.serial), announcement.device_type, std::uint16_t{0})};
}

}  // namespace lidard::livox::gen1
