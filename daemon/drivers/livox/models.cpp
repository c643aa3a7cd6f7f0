#include "daemon/drivers/livox/models.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ranges>
#include <stdexcept>

#include "shm_protocol/names.hpp"

namespace lidard::livox {
namespace {

/// A datagram that states its firing time has the model whose own is nearest.
std::vector<Timing> gen2_candidates(const kernel::Row& row) {
  const std::vector all{model_named("Mid-360").timing(), model_named("HAP").timing(),
                        model_named("Mid-360L").timing()};
  const auto distance = [&](const Timing& timing) {
    return std::abs(std::log(1.0 * timing.firing_q8 / row.firing_q8));
  };
  return row.firing_q8 == 0 ? all : std::vector{std::ranges::min(all, {}, distance)};
}

/// The timings that could have made this datagram, the likeliest first.
std::vector<Timing> candidates(const Datagram& datagram, const LivoxModel* model) {
  if (generation_of(datagram) == Generation::second) {
    if (!model && datagram.has_frame_stamp) {
      return {model_named("Avia 2").timing()};
    }
    return model ? std::vector{model->timing()} : gen2_candidates(datagram.row);
  }
  const kernel::Row& row = datagram.row;
  const Timing one_line = model_named("Mid-40").timing();
  const Timing six_lines = model_named("Avia").timing();
  if (model && model->max_returns > 1) {
    return {model->timing()};
  }
  if (row.encoding == kernel::encoding_cartesian || row.encoding == kernel::encoding_spherical) {
    return {one_line, {one_line.firing_q8, 1, 2}, {LivoxModel::firing_q8(60'000), 1, 3}};
  }
  if (model) {
    return {model->timing()};
  }
  return row.returns == 3 ? std::vector{six_lines} : std::vector{six_lines, one_line};
}

/// How far the steps between stamps are from whole numbers of datagrams. Each datagram that would
/// have to be missing costs a little, so that half the true period does not fit as well.
double misfit(std::span<const Datagram> datagrams, const Timing& timing) {
  double total = 0;
  for (const auto& [before, later] : std::views::pairwise(datagrams)) {
    Datagram earlier = before;
    timing.apply_to(earlier);
    const double steps = to_seconds(later.stamp - earlier.stamp) / to_seconds(earlier.duration);
    const double whole = std::max(1.0, std::round(steps));
    total += std::min(0.5, std::abs(steps - whole) + 0.02 * (whole - 1));
  }
  return total;
}

}  // namespace

const LivoxModel* model_of_code(std::uint8_t device_type, Generation generation) {
  const auto* found = std::ranges::find(all_models, device_type, &LivoxModel::device_type);
  return found == all_models.end() || found->generation != generation ? nullptr : found;
}

const LivoxModel& model_named(std::string_view name) {
  const auto* found = std::ranges::find_if(
      all_models, [&](const Model& model) { return is_same_model_name(model.name, name); });
  if (found == all_models.end()) {
    throw std::invalid_argument(
        fmt::format("{} is not a known model: use one of {}", quote(name),
                    fmt::join(all_models | std::views::transform(&Model::name), ", ")));
  }
  return *found;
}

const LivoxModel* as_livox(const Model* model) {
  const auto* found = std::ranges::find(all_models, model, [](const Model& each) { return &each; });
  return found == all_models.end() ? nullptr : found;
}

Timing infer_timing(std::span<const Datagram> datagrams, const LivoxModel* model) {
  return std::ranges::min(
      candidates(datagrams.front(),
                 model && model->generation == generation_of(datagrams.front()) ? model : nullptr),
      {}, [&](const Timing& timing) { return misfit(datagrams, timing); });
}

}  // namespace lidard::livox
