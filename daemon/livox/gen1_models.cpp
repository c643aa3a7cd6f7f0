#include "daemon/livox/gen1_models.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <stdexcept>

#include "shm_protocol/names.hpp"

namespace lidard::gen1 {
namespace {

std::string simplified(std::string_view name) {
  std::string letters;
  for (const unsigned char c : name) {
    if (c != '-' && c != '_' && c != ' ') {
      letters += static_cast<char>(std::tolower(c));
    }
  }
  return letters;
}

/// The timings that could have made this datagram, the likeliest first.
std::vector<Timing> candidates(const kernel::Slot& slot, const Model* model) {
  const Timing one_line = model_named("Mid-40").timing();
  const Timing six_lines = model_named("Avia").timing();
  if (model && model->max_returns > 1) {
    return {model->timing()};
  }
  if (slot.encoding == kernel::encoding_cartesian || slot.encoding == kernel::encoding_spherical) {
    return {one_line, {one_line.firing_q8, 1, 2}, {Model::firing_q8(60'000), 1, 3}};
  }
  if (model) {
    return {model->timing()};
  }
  return slot.returns == 3 ? std::vector{six_lines} : std::vector{six_lines, one_line};
}

/// How far the steps between stamps are from whole numbers of datagrams. Each datagram that would
/// have to be missing costs a little, so that half the true period does not fit as well.
double misfit(std::span<const Datagram> datagrams, const Timing& timing) {
  double total = 0;
  for (std::size_t i = 1; i < datagrams.size(); ++i) {
    Datagram earlier = datagrams[i - 1];
    earlier.apply(timing);
    const double steps =
        to_seconds(datagrams[i].stamp - earlier.stamp) / to_seconds(duration_of(earlier.slot));
    const double whole = std::max(1.0, std::round(steps));
    total += std::min(0.5, std::abs(steps - whole) + 0.02 * (whole - 1));
  }
  return total;
}

}  // namespace

const Model* find_model(std::uint8_t device_type) {
  const auto* found = std::ranges::find(models, device_type, &Model::device_type);
  return found == models.end() ? nullptr : found;
}

const Model& model_named(const std::string& name) {
  std::string known;
  for (const Model& model : models) {
    if (simplified(model.name) == simplified(name)) {
      return model;
    }
    known += (known.empty() ? "" : ", ") + std::string(model.name);
  }
  throw std::invalid_argument(quote(name) + " is not a known model: use one of " + known);
}

std::uint32_t max_returns_per_s(const Model* model) {
  // At least two returns, for the Mid-40's multi-return firmware.
  return model ? model->firings_per_s * std::max<std::uint32_t>(model->max_returns, 2) : 720'000;
}

Timing infer_timing(std::span<const Datagram> datagrams, const Model* model) {
  return std::ranges::min(candidates(datagrams.front().slot, model), {},
                          [&](const Timing& timing) { return misfit(datagrams, timing); });
}

}  // namespace lidard::gen1
