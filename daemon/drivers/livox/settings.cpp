#include "daemon/drivers/livox/settings.hpp"

#include <fmt/format.h>

#include "shm_protocol/names.hpp"

namespace lidard::livox {

ReturnMode return_mode_named(const std::string& name) {
  const auto* found = std::ranges::find(return_mode_names, name);
  if (found == return_mode_names.end()) {
    throw std::invalid_argument(quote(name) +
                                " is not a return mode: use first, strongest, dual or triple");
  }
  return static_cast<ReturnMode>(found - return_mode_names.begin());
}

Feasible::Feasible(const Settings& wanted, const LivoxModel* model, bool is_on_hub)
    : settings(wanted) {
  if (model && returns_of(wanted.return_mode) > model->max_returns) {
    refused["return_mode"] =
        fmt::format("a {} gives {} return(s) at most", model->name, model->max_returns);
    settings.return_mode = model->max_returns > 1 ? ReturnMode::dual : ReturnMode::first;
  }
  const auto check = [&](auto& value, std::string_view key, bool model_has_it, bool hub_passes_it) {
    if (value && (!model_has_it || (is_on_hub && !hub_passes_it))) {
      refused[key] = model_has_it ? "a Hub does not pass it on"
                                  : fmt::format("a {} has no such setting", model->name);
      value = {};
    }
  };
  const auto has = [&](Feature::Bit feature) { return !model || model->has(feature); };
  check(settings.rain_and_fog, "rain_and_fog", has(Feature::rain_and_fog), true);
  check(settings.fan, "fan", has(Feature::fan), true);
  check(settings.high_sensitivity, "high_sensitivity", has(Feature::sensitivity), false);
  check(settings.repetitive_scan, "scan_pattern", has(Feature::scan_pattern), false);
  check(settings.send_utc, "send_utc", !model || model->name != "HAP", false);
  check(settings.multicast, "multicast", has(Feature::multicast), false);
}

std::vector<std::string> Feasible::warnings() const {
  std::vector<std::string> texts;
  texts.reserve(refused.size());
  for (const auto& [key, reason] : refused) {
    texts.push_back(fmt::format("{} is not as configured: {}", key, reason));
  }
  return texts;
}

}  // namespace lidard::livox
