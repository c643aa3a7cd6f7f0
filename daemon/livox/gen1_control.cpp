#include "daemon/livox/gen1_control.hpp"

#include <algorithm>
#include <array>
#include <boost/crc.hpp>
#include <stdexcept>

#include "shm_protocol/names.hpp"

namespace lidard::gen1 {
namespace {

constexpr std::uint8_t version = 1;
constexpr std::size_t crc16_at = 7;
constexpr std::size_t payload_at = 11;
constexpr std::size_t overhead = payload_at + 4;

using Code = std::array<char, 16>;

std::uint16_t crc16(ByteSpan bytes) {
  return boost::crc<16, 0x1021, 0x9232, 0, true, true>(bytes.data(), bytes.size());
}

std::uint32_t crc32(ByteSpan bytes) {
  return static_cast<std::uint32_t>(
      boost::crc<32, 0x04C11DB7, 0xAFE50D95, 0xFFFFFFFF, true, true>(bytes.data(), bytes.size()));
}

}  // namespace

ReturnMode return_mode_named(const std::string& name) {
  constexpr std::array<std::string_view, 4> names{"first", "strongest", "dual", "triple"};
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw std::invalid_argument(quote(name) +
                                " is not a return mode: use first, strongest, dual or triple");
  }
  return static_cast<ReturnMode>(found - names.begin());
}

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

std::optional<std::string> normalise_serial(std::string_view text) {
  std::string serial;
  for (const char c : text) {
    if (c >= 'a' && c <= 'z') {
      serial += static_cast<char>(c - 'a' + 'A');
    } else if ((c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9')) {
      serial += c;
    } else {
      return std::nullopt;
    }
  }
  return serial.empty() || serial.size() >= sizeof(Code) ? std::nullopt : std::optional(serial);
}

std::optional<Announcement> parse_announcement(const ControlFrame& frame) {
  if (frame.command != Command::announcement || frame.payload.size() <= sizeof(Code)) {
    return std::nullopt;
  }
  const auto code = load<Code>(frame.payload, 0);
  const auto serial = normalise_serial({code.begin(), std::ranges::find(code, '\0')});
  if (!serial) {
    return std::nullopt;
  }
  return Announcement{*serial, frame.payload[sizeof(Code)]};
}

ControlFrame to_frame(const Announcement& announcement, std::uint16_t sequence) {
  Code code{};
  announcement.serial.copy(code.data(), code.size() - 1);
  return {FrameType::message, sequence, Command::announcement,
          pack(code, announcement.device_type, std::uint16_t{0})};
}

}  // namespace lidard::gen1
