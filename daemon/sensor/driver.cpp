#include "daemon/sensor/driver.hpp"

#include <fmt/format.h>
#include <ranges>

#include "shm_protocol/names.hpp"

namespace lidard {

std::uint32_t conditions_in(std::uint32_t status, std::span<const Condition> conditions) {
  std::uint32_t present = 0;
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    const Condition& each = conditions[i];
    present |= (status >> each.shift & each.mask) == each.value ? 1U << i : 0;
  }
  return present;
}

Parsed parse_datagram(ByteSpan payload, Arrival arrival, Checksum checksum) {
  Reject furthest = Reject::too_short;
  for (const Driver* driver : drivers()) {
    Parsed parsed = driver->parse(payload, arrival, checksum);
    if (parsed) {
      return parsed;
    }
    furthest = std::max(furthest, parsed.error());
  }
  return std::unexpected(furthest);
}

Driver::Traffic classify(ByteSpan start) {
  for (const Driver* driver : drivers()) {
    if (const Driver::Traffic traffic = driver->classify(start);
        traffic != Driver::Traffic::foreign) {
      return traffic;
    }
  }
  return Driver::Traffic::foreign;
}

Sender sender_of(const UdpPacket& packet) {
  for (const Driver* driver : drivers()) {
    if (const std::optional<Sender> sender = driver->sender_of(packet)) {
      return *sender;
    }
  }
  return {packet.from.address};
}

std::expected<std::string, std::string> full_serial(const std::string& text) {
  std::vector<std::string> reasons;
  for (const Driver* driver : drivers()) {
    auto serial = driver->full_serial(text);
    if (serial) {
      return serial;
    }
    reasons.push_back(serial.error());
  }
  return std::unexpected(
      fmt::format("{} is not a serial: {}", quote(text), fmt::join(reasons, "; or ")));
}

const Model& find_model(std::string_view name) {
  std::vector<std::string_view> known;
  for (const Driver* driver : drivers()) {
    for (const Model* model : driver->models()) {
      if (is_same_model_name(model->name, name)) {
        return *model;
      }
      known.push_back(model->name);
    }
  }
  throw std::invalid_argument(
      fmt::format("{} is not a known model: use one of {}", quote(name), fmt::join(known, ", ")));
}

std::string maker_names() {
  return fmt::format("{}", fmt::join(drivers() | std::views::transform(&Driver::maker), " or "));
}

}  // namespace lidard
