#include "daemon/sensor/unit_facts.hpp"

#include "daemon/sensor/driver.hpp"

namespace lidard {

std::optional<std::string> plain_serial(std::string_view text, std::size_t max_length) {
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
  return serial.empty() || serial.size() > max_length ? std::nullopt : std::optional(serial);
}

std::string comparable_serial(const std::string& serial) {
  return serial.empty() ? serial : full_serial(serial).value_or(serial);
}

}  // namespace lidard
