#include "daemon/capture/description.hpp"

#include <nlohmann/json.hpp>

#include "daemon/sensor/driver.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

constexpr std::string_view description_start = R"({"lidard_recording":)";
constexpr int description_version = 1;
constexpr std::size_t description_bytes = 384 * max_sensors;

UnitFacts parse_unit(const nlohmann::json& item) {
  const std::string model = item.at("model");
  const auto [x, y, z, roll, pitch, yaw] = item.at("pose").get<std::array<double, 6>>();
  if (std::hypot(x, y, z) > 1e7) {
    throw std::invalid_argument("a position is out of range");
  }
  return {.sender = {parse_ipv4(item.at("address")), item.at("slot"), item.at("head")},
          .is_on_hub = item.at("slot") != 0,
          .serial = plain_serial(item.at("serial").get<std::string>()).value_or(""),
          .model = model.empty() ? nullptr : &find_model(model),
          .stored_pose = Pose{x, y, z, roll, pitch, yaw},
          .stored_name = point_stream_name(item.at("name"))};
}

}  // namespace

Bytes encode_description(const StoredUnits& units) {
  auto list = nlohmann::json::array();
  for (const UnitFacts& unit : units) {
    const Pose pose = unit.stored_pose.value_or(Pose{});
    const Sender sender = unit.is_on_hub ? unit.sender : Sender{unit.sender.address};
    list.push_back(
        {{"name", unit.name()},
         {"serial", unit.serial},
         {"model", unit.model ? unit.model->name : ""},
         {"address", to_string(sender.address)},
         {"slot", sender.slot},
         {"head", sender.head},
         {"pose", {pose.x_m, pose.y_m, pose.z_m, pose.roll_deg, pose.pitch_deg, pose.yaw_deg}}});
  }
  const std::string text =
      fmt::format(R"({}{},"sensors":{}}})", description_start, description_version, list.dump());
  return {text.begin(), text.end()};
}

Bytes pad_description(Bytes description) {
  description.resize(description_bytes, ' ');
  return description;
}

bool is_description(ByteSpan payload) {
  return payload.size() > description_start.size() &&
         std::ranges::equal(payload.first(description_start.size()), description_start);
}

std::expected<StoredUnits, std::string> parse_description(ByteSpan payload) {
  StoredUnits units;
  try {
    const auto document = nlohmann::json::parse(payload.begin(), payload.end());
    if (document.at("lidard_recording") != description_version) {
      return std::unexpected("a later release of lidard wrote it");
    }
    for (const nlohmann::json& item : document.at("sensors")) {
      const UnitFacts unit = parse_unit(item);
      if (units.has_name(unit.stored_name)) {
        return std::unexpected("two are named " + unit.stored_name);
      }
      units.push_back(unit);
    }
  } catch (const nlohmann::json::exception&) {
    return std::unexpected("it is damaged");
  } catch (const std::invalid_argument& error) {
    return std::unexpected(error.what());
  }
  return units;
}

}  // namespace lidard
