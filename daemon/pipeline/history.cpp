#include "daemon/pipeline/history.hpp"

#include "kernels/kernels.hpp"

namespace lidard {
namespace {

// Of each run in a bucket: enough to be worth the searches that find the bucket.
constexpr std::uint32_t points_to_merge = 8;

std::size_t max_runs(const Recipe& recipe, std::size_t sources) {
  return sources * recipe.periods() * Merger::max_pieces_each;
}

}  // namespace

History::History(Workspace& space, Window& window, const Recipe& recipe, std::size_t sources)
    : space_(space),
      window_(window),
      uncounted_(sources),
      tallies_at_(space.reserve<kernel::Tally>(sources)),
      runs_at_(space.reserve<kernel::Run>(max_runs(recipe, sources))),
      knots_at_(space.reserve<kernel::Rotation>((UINT32_MAX >> kernel::knot_shift) + 2)) {
  std::size_t points = 0;
  for (std::uint32_t source = 0; source < sources; ++source) {
    clouds_.push_back(space.reserve_cloud(window.capacity(source), false));
    points += window.capacity(source);
  }
  if (sources > 1) {
    cursors_at_ = space.reserve<kernel::Cursor>(
        2 * std::max(points / points_to_merge, max_runs(recipe, sources)));
  }
}

void History::store(Collator& collator, const Batch& batch, std::uint32_t source,
                    Window::Part part) {
  if (uncounted_[source]) {
    wait_for_counts();  // This part's points follow that one's.
  }
  Window::Part& added = window_.add(source, std::move(part));
  uncounted_[source] = &added;
  // A stored time is the low 32 bits of the sensor's.
  const auto zero_ns =
      static_cast<std::uint32_t>(batch.slots().front().time_ns - batch.header.start_sensor_ns);
  collator.run(space_.device(), space_.shared(batch.memory()), batch.generation(),
               {space_.work(), clouds_[source], zero_ns, window_.capacity(source)},
               {added.first_slot, added.end_slot, added.first_point,
                static_cast<std::uint32_t>(tallies_at_ + source * sizeof(kernel::Tally))});
}

void History::wait_for_counts() {
  const auto tallies = space_.read<kernel::Tally>(space_.work(), tallies_at_, uncounted_.size());
  for (std::size_t source = 0; source < tallies.size(); ++source) {
    if (Window::Part* part = std::exchange(uncounted_[source], nullptr)) {
      part->points = checked_count(tallies[source].end_output - part->first_point, part->returns);
      part->filtered = tallies[source].dropped;
      filtered_ += part->filtered;
    }
  }
}

std::uint32_t History::count_stored() {
  wait_for_counts();
  return std::exchange(filtered_, 0);
}

void History::gather(const Window::Contents& contents, std::vector<kernel::Rotation> knots,
                     const Points& to) {
  runs_ = contents.runs;
  for (kernel::Run& run : runs_) {
    run.cloud = clouds_[run.sensor];
  }
  knots_ = std::move(knots);
  Device& device = space_.device();
  device.write(space_.work(), runs_at_, std::as_bytes(std::span(runs_)));
  device.write(space_.work(), knots_at_, std::as_bytes(std::span(knots_)));

  const auto runs = static_cast<std::uint32_t>(runs_.size());
  kernel::GatherJob job{.to = to.at,
                        .runs_at = runs_at_,
                        .runs = runs,
                        .knots_at = knots_.empty() ? 0 : knots_at_,
                        .last_knot = static_cast<std::uint32_t>(knots_.size() - 1),
                        .cursors_at = cursors_at_,
                        .cursors_each = std::bit_ceil(runs)};
  device.enter(Stage::gather);
  if (runs <= 1) {
    device.map(kernel::unroll, job, space_.work(), to.buffer, to.count);
    return;
  }
  job.buckets = device.is_host() ? 1 : std::max(to.count / (points_to_merge * runs), 1U);
  job.bucket_ns = contents.end_offset_ns / job.buckets;
  device.map(kernel::merge, job, space_.work(), to.buffer, job.buckets);
}

}  // namespace lidard
