#include "daemon/drivers/livox/vendor_json.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/trim.hpp>
#include <cmath>

#include "shm_protocol/names.hpp"

namespace lidard::livox {

VendorObject::Json VendorObject::parse(const std::string& text) {
  const auto limit_depth = [](int depth, Json::parse_event_t, const Json&) {
    if (depth > 16) {
      throw std::invalid_argument("it is nested more deeply than any config");
    }
    return true;
  };
  try {
    return Json::parse(text, limit_depth, true, true);
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    throw std::invalid_argument("it is not JSON: " +
                                quote(reason.substr(reason.find(']') + 2, 200)));
  }
}

VendorObject::VendorObject(const Json& json, std::string place)
    : json_(&json), place_(std::move(place)) {
  if (!json.is_object()) {
    throw std::invalid_argument((place_.empty() ? "it" : place_.substr(0, place_.size() - 1)) +
                                " is not a JSON object");
  }
}

void VendorObject::fail(const std::string& key, const std::string& problem) const {
  throw std::invalid_argument(fmt::format("{}{}: {}", place_, key, problem));
}

const VendorObject::Json* VendorObject::take(const std::string& key) {
  taken_.insert(key);
  return has(key) && !json_->at(key).is_null() ? &json_->at(key) : nullptr;
}

std::optional<std::string> VendorObject::text(const std::string& key) {
  const Json* value = take(key);
  if (value && !value->is_string()) {
    fail(key, "must be a string");
  }
  const std::string trimmed = value ? boost::algorithm::trim_copy(value->get<std::string>()) : "";
  return trimmed.empty() ? std::nullopt : std::optional(trimmed);
}

std::optional<double> VendorObject::number(const std::string& key, double low, double high) {
  const Json* value = take(key);
  if (value && (!value->is_number() || value->get<double>() < low || value->get<double>() > high)) {
    fail(key, fmt::format("must be a number from {} to {}", low, high));
  }
  return value ? std::optional(value->get<double>()) : std::nullopt;
}

std::optional<int> VendorObject::code(const std::string& key, int low, int high) {
  const std::optional<double> value = number(key, low, high);
  if (value && *value != std::floor(*value)) {
    fail(key, "must be a whole number");
  }
  return value ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

std::optional<bool> VendorObject::flag(const std::string& key) {
  const Json* value = take(key);
  if (value && !value->is_boolean() && *value != 0 && *value != 1) {
    fail(key, "must be true or false");
  }
  return value ? std::optional(*value == true || *value == 1) : std::nullopt;
}

std::vector<std::string> VendorObject::texts(const std::string& key) {
  std::vector<std::string> all;
  const Json* value = take(key);
  for (const Json& each : value ? *value : Json::array()) {
    if (!each.is_string()) {
      fail(key, "must be a list of strings");
    }
    all.push_back(boost::algorithm::trim_copy(each.get<std::string>()));
  }
  return all;
}

std::vector<VendorObject> VendorObject::objects(const std::string& key) {
  std::vector<VendorObject> all;
  const Json* value = take(key);
  if (value && !value->is_array()) {
    all.emplace_back(*value, place_ + key + '.');
  }
  for (std::size_t i = 0; value && value->is_array() && i < value->size(); ++i) {
    all.emplace_back(value->at(i), fmt::format("{}{}[{}].", place_, key, i));
  }
  return all;
}

std::string VendorObject::remark(const std::string& key, std::string_view text) {
  const Json* value = take(key);
  if (!value) {
    return "";
  }
  // As ASCII JSON, neither can end the comment.
  const std::string name = Json(key).dump(-1, ' ', true);
  return fmt::format("# {} = {}: {}\n", name.substr(1, name.size() - 2),
                     value->is_structured() ? "..." : value->dump(-1, ' ', true), text);
}

std::string VendorObject::remarks_on_the_rest() {
  std::string lines;
  for (const auto& item : json_->items()) {
    lines += taken_.contains(item.key()) ? "" : remark(item.key(), "lidard has no such setting");
  }
  return lines;
}

}  // namespace lidard::livox
