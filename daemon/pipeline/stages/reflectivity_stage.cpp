#include <cmath>

#include "daemon/pipeline/stages/stage_list.hpp"
#include "kernels/kernels.hpp"

namespace lidard {
namespace {

// Each has a row for each datagram.
constexpr SectionKind mean_section{"datagram_reflectivity", LIDARD_FLOAT32, 1};
constexpr SectionKind mean_time_section{"datagram_time_offset_ns", LIDARD_UINT32, 1};
constexpr SectionKind mean_sensor_section{"datagram_sensor", LIDARD_UINT8, 1};

/// Gives the mean reflectivity of each datagram's real returns, before any filter.
class ReflectivityStage final : public Stage {
 public:
  explicit ReflectivityStage(const StageSetup& setup) {
    for (const Source& source : setup.sources) {
      max_rows_ = std::max(
          max_rows_, source.limits(setup.recipe.period).datagrams * limits_of(source.model).rows);
    }
  }

  void plan(FramePlan& plan) const override {
    for (const SectionKind& kind : {mean_section, mean_time_section, mean_sensor_section}) {
      plan.add_for_host(kind, plan.room().datagrams);
    }
  }

  void reserve(Workspace& space) override {
    sums_at_ = space.reserve<kernel::ReflectivitySum>(max_rows_);
  }

  void run(FrameWork& work) override {
    struct Mean {
      std::uint32_t offset_ns;
      float reflectivity;
      std::uint8_t source;
    };
    std::vector<Mean> means;
    for (const auto& [source, part, clock] : work.contents.members) {
      if (part->batch) {
        measure(work, *part);
      }
      for (const auto& [stamp, mean] : part->reflectivities) {
        means.push_back({static_cast<std::uint32_t>((clock(stamp) - work.made.info.start).count()),
                         mean, static_cast<std::uint8_t>(source)});
      }
    }
    std::ranges::stable_sort(means, {}, &Mean::offset_ns);
    Outline& outline = work.made.outline;
    write_rows(outline.find(mean_section), work.frame.memory(), means, &Mean::reflectivity);
    write_rows(outline.find(mean_time_section), work.frame.memory(), means, &Mean::offset_ns);
    write_rows(outline.find(mean_sensor_section), work.frame.memory(), means, &Mean::source);
  }

 private:
  /// The part keeps the means for as long as it is in the window.
  void measure(const FrameWork& work, Window::Part& part) const {
    const Batch& batch = *part.batch;
    const auto rows = static_cast<std::uint32_t>(batch.rows().size());
    const std::string name = std::string(batch.decoding().kernel) + "_reflectivity";
    work.device().enter("collate");
    work.device().map(Map<kernel::ReflectivityJob>{name}, {sums_at_},
                      work.space.shared(batch.memory()), work.space.work(), rows);
    const auto sums = work.space.read<kernel::ReflectivitySum>(work.space.work(), sums_at_, rows);
    for (const Batch::Entry& entry : part.entries()) {
      kernel::ReflectivitySum total{};
      for (const auto& [sum, count] :
           sums.subspan(entry.first_row, entry.end_row - entry.first_row)) {
        total = {total.sum + sum, total.count + count};
      }
      part.reflectivities.emplace_back(
          batch.stamp_of(entry),
          total.count == 0 ? NAN : static_cast<float>(total.sum) / static_cast<float>(total.count));
    }
  }

  std::uint32_t max_rows_ = 0;
  std::uint32_t sums_at_ = 0;
};

}  // namespace

std::unique_ptr<Stage> reflectivity_stage(const StageSetup& setup) {
  return setup.recipe.datagram_reflectivity ? std::make_unique<ReflectivityStage>(setup) : nullptr;
}

}  // namespace lidard
