#include "daemon/drivers/livox/label.hpp"

#include <fmt/format.h>

#include "daemon/sensor/unit_facts.hpp"

namespace lidard::livox {

std::optional<std::string> normalise_serial(std::string_view text) {
  return plain_serial(text, sizeof(SerialField) - 1);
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

}  // namespace lidard::livox
