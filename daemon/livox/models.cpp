#include "daemon/livox/models.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ranges>
#include <stdexcept>

#include "shm_protocol/names.hpp"

namespace lidard {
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

/// A datagram that states its firing time has the model whose own is nearest.
std::vector<Timing> gen2_candidates(const kernel::Slot& slot) {
  const std::vector all{model_named("Mid-360").timing(), model_named("HAP").timing(),
                        model_named("Mid-360L").timing()};
  const auto distance = [&](const Timing& timing) {
    return std::abs(std::log(1.0 * timing.firing_q8 / slot.firing_q8));
  };
  return slot.firing_q8 == 0 ? all : std::vector{std::ranges::min(all, {}, distance)};
}

/// The timings that could have made this datagram, the likeliest first.
std::vector<Timing> candidates(const Datagram& datagram, const Model* model) {
  if (datagram.generation == Generation::second) {
    if (!model && datagram.has_frame_stamp) {
      return {model_named("Avia 2").timing()};
    }
    return model ? std::vector{model->timing()} : gen2_candidates(datagram.slot);
  }
  const kernel::Slot& slot = datagram.slot;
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
  for (const auto& [before, later] : std::views::pairwise(datagrams)) {
    Datagram earlier = before;
    earlier.apply(timing);
    const double steps =
        to_seconds(later.stamp - earlier.stamp) / to_seconds(duration_of(earlier.slot));
    const double whole = std::max(1.0, std::round(steps));
    total += std::min(0.5, std::abs(steps - whole) + 0.02 * (whole - 1));
  }
  return total;
}

}  // namespace

const Model* find_model(std::uint8_t device_type, Generation generation) {
  const auto* found = std::ranges::find(all_models, device_type, &Model::device_type);
  return found == all_models.end() || found->generation != generation ? nullptr : found;
}

const Model& model_named(std::string_view name) {
  std::string known;
  for (const Model& model : all_models) {
    if (simplified(model.name) == simplified(name)) {
      return model;
    }
    known += (known.empty() ? "" : ", ") + std::string(model.name);
  }
  throw std::invalid_argument(quote(name) + " is not a known model: use one of " + known);
}

std::uint32_t max_returns_per_s(const Model* model) {
  if (model && model->generation == Generation::second) {
    return model->firings_per_s * model->max_returns * 5 / 4;  // A HAP's rate is an average.
  }
  // At least two returns, for the Mid-40's multi-return firmware.
  return model ? model->firings_per_s * std::max<std::uint32_t>(model->max_returns, 2) : 720'000;
}

Timing infer_timing(std::span<const Datagram> datagrams, const Model* model) {
  return std::ranges::min(
      candidates(datagrams.front(),
                 model && model->generation == datagrams.front().generation ? model : nullptr),
      {}, [&](const Timing& timing) { return misfit(datagrams, timing); });
}

}  // namespace lidard
