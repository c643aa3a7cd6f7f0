#include "daemon/livox/label.hpp"

#include <fmt/format.h>

namespace lidard {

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
  return serial.empty() || serial.size() >= sizeof(SerialField) ? std::nullopt
                                                                : std::optional(serial);
}

std::optional<std::string> serial_at(ByteSpan bytes, std::size_t offset) {
  const auto field = load<SerialField>(bytes, offset);
  return normalise_serial({field.begin(), std::ranges::find(field, '\0')});
}

SerialField to_field(const std::string& serial) {
  SerialField field{};
  serial.copy(field.data(), field.size() - 1);
  return field;
}

std::string firmware_text(const Firmware& parts) {
  return fmt::format("{:02}.{:02}.{:02}{:02}", parts[0], parts[1], parts[2], parts[3]);
}

}  // namespace lidard
