// The serial and the firmware version, as both generations give them.
#pragma once

#include <optional>
#include <string>

#include "daemon/base/bytes.hpp"

namespace lidard::livox {

using SerialField = std::array<char, 16>;

/// In upper case; nothing unless it is 1 to 15 letters and digits.
std::optional<std::string> normalise_serial(std::string_view text);
/// From the SerialField at `offset`, which need not end in a NUL.
std::optional<std::string> serial_at(ByteSpan bytes, std::size_t offset);
SerialField to_field(const std::string& serial);

/// A label and a Gen2 serial have 14 characters. A Gen1 code adds the head's digit.
inline std::string with_head_digit(const std::string& serial) {
  return serial.size() == 14 ? serial + '1' : serial;
}

using Firmware = std::array<std::uint8_t, 4>;
std::string firmware_text(const Firmware& parts);

}  // namespace lidard::livox
