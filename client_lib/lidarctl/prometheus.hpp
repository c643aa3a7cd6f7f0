// The daemon's health in Prometheus's text format.
#pragma once

#include <nlohmann/json.hpp>

namespace lidard {

using Json = nlohmann::ordered_json;

std::string to_prometheus(const Json& health);

/// For an instance with no daemon.
std::string prometheus_down(const std::string& instance);

}  // namespace lidard
