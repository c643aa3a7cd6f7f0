#include "daemon/commands/convert.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <filesystem>
#include <set>

#include "client_lib/cli/stop_signal.hpp"
#include "client_lib/export/frame_files.hpp"
#include "daemon/assembly/senders.hpp"
#include "daemon/capture/capture_reader.hpp"
#include "daemon/capture/image_sources.hpp"
#include "daemon/commands/progress_bar.hpp"
#include "daemon/pipeline/stream.hpp"
#include "daemon/service/devices.hpp"
#include "daemon/service/roster.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

/// No clock runs, so a frame with a gap stays open until this much later data has been read.
constexpr Nanos reordering_window = 400ms;

/// The senders of a capture, by name, for a stream of all sensors where the config lists none.
Sources find_sources(const std::string& path) {
  if (!std::filesystem::is_regular_file(path)) {
    throw std::invalid_argument(
        path + " can be read only once, so the config must list the stream's sensors");
  }
  const auto reader = CaptureReader::open(path);
  Sources sources;
  const auto counters = std::make_shared<Vitals>();
  Senders senders(counters, [&](const UnitFacts& heard) {
    if (sources.size() == max_sensors) {
      throw std::runtime_error(fmt::format("{} has more than {} sensors", path, max_sensors));
    }
    const UnitFacts unit = reader->units().of(heard);
    sources.push_back({unit.name(), unit.stored_pose.value_or(Pose{})});
    return std::make_shared<SensorFeed>(Wiring{}, counters);
  });
  while (const auto record = reader->next()) {
    senders.push(record->packet, {record->time, record->time});
  }
  senders.admit_if_empty();
  if (sources.empty()) {
    throw reader->no_data_error(*counters);
  }
  std::ranges::sort(sources, {}, &Source::name);
  return sources;
}

void check_stream_choice(const ConvertPlan& plan, const StoredUnits& units) {
  const Config& config = plan.config;
  std::vector<std::string> names;
  std::ranges::transform(config.streams, std::back_inserter(names), &StreamConfig::name);
  std::ranges::transform(config.sensors, std::back_inserter(names), &SensorConfig::name);
  bool may_be_address = false;
  if (config.sensors.empty()) {
    std::ranges::transform(units, std::back_inserter(names), &UnitFacts::name);
    if (units.empty()) {
      names.emplace_back("a sensor's address");
      may_be_address = plan.stream.find_first_not_of("0123456789.-") == std::string::npos;
    }
  }
  if (!plan.stream.empty() && !may_be_address && !std::ranges::contains(names, plan.stream)) {
    throw std::invalid_argument(fmt::format("the config has no stream {}: use {}",
                                            quote(plan.stream), fmt::join(names, ", ")));
  }
}

std::unique_ptr<CaptureReader> open_input(const ConvertPlan& plan) {
  std::unique_ptr<CaptureReader> reader = CaptureReader::open(plan.in);
  if (!reader->describes_units()) {
    require_no_session(plan.config);
  }
  check_stream_choice(plan, reader->units());
  return reader;
}

class Conversion {
 public:
  /// `view` is null for sensors' own streams.
  Conversion(const ConvertPlan& plan, const StreamConfig* view)
      : plan_(plan),
        reader_(open_input(plan)),
        files_(plan.out, plan.colouring),
        compute_(open_device(plan.config.device), Compute::Threading::none),
        roster_(plan.config.sensors),
        senders_(std::make_shared<Counters>(),
                 [this](const UnitFacts& heard) { return admit(reader_->units().of(heard)); }) {
    if (view) {
      Recipe recipe = view->recipe;
      if (recipe.camera) {
        recipe.camera->takes_images = !plan.video.empty();
      }
      view_ = make_stream(
          recipe, view->sensors.empty() ? find_sources(plan.in) : sources_for_any_model(*view), 0,
          view_vitals_);
    }
  }

  void run(const StopSignal& stop) {
    ProgressBar bar;
    const bool is_merged = view_ && view_->plan().sources.size() > 1;
    for (std::uint64_t count = 0; const auto record = reader_->next(); ++count) {
      senders_.push(record->packet, {record->time, record->time});
      if (is_merged) {
        senders_.advance(record->time);  // So that a sensor that falls silent holds up no frame.
      }
      if (count % 1024 == 0) {
        if (stop.requested()) {
          throw std::runtime_error("interrupted");
        }
        bar.show(reader_->progress(), files_.frames());
      }
    }
    senders_.admit_if_empty();
    senders_.finish();
    if (view_) {
      view_->flush();
    }
    bar.clear();
    if (files_.frames() == 0) {
      throw skipped_.empty()
          ? reader_->no_data_error(senders_.counters())
          : std::runtime_error(fmt::format("{} has no data of the chosen sensor, only of {}",
                                           plan_.in, fmt::join(skipped_, ", ")));
    }
    files_.finish();
    report();
  }

 private:
  std::shared_ptr<Stream> make_stream(const Recipe& recipe, Sources sources, std::uint8_t label,
                                      std::shared_ptr<StreamVitals> vitals) {
    const StreamPlan plan{recipe, std::move(sources), reordering_window, reordering_window};
    const auto write = [this, label](const FrameView& frame) { files_.write(frame, label); };
    return std::make_shared<Stream>(
        plan, compute_, std::make_shared<CallingSink>(plan.frame_bytes(), write), std::move(vitals),
        recipe.camera && recipe.camera->takes_images
            ? open_video(plan_.video.substr(plan_.video.find('=') + 1), *recipe.camera)
            : nullptr);
  }

  /// A wrong model in the config then costs no data.
  Sources sources_for_any_model(const StreamConfig& view) const {
    Sources sources = plan_.config.sources_of(view);
    for (const UnitFacts& unit : reader_->units()) {
      const std::optional<SensorConfig> sensor = roster_.identify(unit);
      const auto source = std::ranges::find(sources, sensor ? sensor->name : "", &Source::name);
      if (sensor && source != sources.end()) {
        source->pose = sensor->pose_or(unit.stored_pose);
      }
    }
    if (std::uint64_t{window_limits(view.recipe, {}).returns} * sources.size() <=
        (view.recipe.mesh ? max_mesh_returns : max_frame_returns)) {
      for (Source& source : sources) {
        source.model = nullptr;
      }
    }
    return sources;
  }

  /// The sensor's place in the chosen stream, or among those of the file.
  std::optional<std::size_t> place_of(const std::string& sensor) const {
    if (!view_) {
      return plan_.stream.empty() || sensor == plan_.stream ? std::optional(taken_.size())
                                                            : std::nullopt;
    }
    const Sources& sources = view_->plan().sources;
    const auto found = std::ranges::find(sources, sensor, &Source::name);
    return found == sources.end() ? std::nullopt : std::optional(found - sources.begin());
  }

  std::shared_ptr<SensorFeed> admit(const UnitFacts& unit) {
    const std::optional<SensorConfig> sensor = roster_.identify(unit);
    const std::optional<std::size_t> place = sensor ? place_of(sensor->name) : std::nullopt;
    if (!sensor || !place) {
      if (skipped_.size() < max_sensors) {
        skipped_.insert(sensor ? sensor->name : unit.name());
      }
      return nullptr;
    }
    if (taken_.size() == max_sensors) {
      throw std::runtime_error(fmt::format("{} has more than {} sensors: choose one with --stream",
                                           plan_.in, max_sensors));
    }
    roster_.confirm(unit);
    const auto vitals = std::make_shared<Vitals>();
    taken_[*place] = {sensor->name, vitals};
    const Sources own{{sensor->name, sensor->pose_or(unit.stored_pose)}};
    const std::shared_ptr<FeedOutput> output =
        view_ ? view_->input(*place)
              : make_stream({}, own, static_cast<std::uint8_t>(*place), vitals)->input(0);
    const Model* known = sensor->model ? sensor->model : unit.model;
    return std::make_shared<SensorFeed>(Wiring{plan_.model ? plan_.model : known, {output}},
                                        vitals);
  }

  void report() const {
    for (const std::string& warning : reader_->warnings(senders_.counters())) {
      spdlog::warn("{}", warning);
    }
    if (const std::string failure = compute_.failure(); !failure.empty()) {
      spdlog::warn("the device failed, and the host took over: {}", failure);
    }
    for (const auto& [place, sensor] : taken_) {
      const auto& [name, counters] = sensor;
      spdlog::info("sensor {} is {}: {}", place, name, describe_growth(counters->snapshot()));
      if (counters->contradicts_model) {
        spdlog::warn("{}: {}", name, model_contradicted);
      }
    }
    if (view_) {
      report_view();
    }
    if (!skipped_.empty()) {
      spdlog::info("left out, as not chosen: {}", fmt::join(skipped_, ", "));
    }
    spdlog::info("wrote {} points in {} frames to {}", files_.points(), files_.frames(), plan_.out);
  }

  void report_view() const {
    spdlog::info("stream {}: {}", plan_.stream, describe_growth(view_vitals_->snapshot()));
    if (const std::uint64_t frames = (*view_vitals_)[Count::not_deskewed]; frames > 0) {
      spdlog::warn("{} of {} frames are not deskewed, because no IMU's samples cover them", frames,
                   files_.frames());
    }
    if (const std::string problem = view_vitals_->camera_problem.get(); !problem.empty()) {
      spdlog::warn("{}", problem);
    }
    if (const std::uint64_t frames = files_.frames() - (*view_vitals_)[Count::with_image];
        frames > 0 && !plan_.video.empty()) {
      spdlog::warn("{} of {} frames have no image near their time", frames, files_.frames());
    }
    const Sources& sources = view_->plan().sources;
    for (std::size_t place = 0; place < sources.size(); ++place) {
      if (!taken_.contains(place)) {
        spdlog::warn("{} has no data of {}", plan_.in, sources[place].name);
      }
    }
  }

  const ConvertPlan& plan_;
  std::unique_ptr<CaptureReader> reader_;
  FrameFiles files_;
  Compute compute_;
  std::shared_ptr<StreamVitals> view_vitals_ = std::make_shared<StreamVitals>();
  std::shared_ptr<Stream> view_;
  Roster roster_;
  std::map<std::size_t, std::pair<std::string, std::shared_ptr<Vitals>>> taken_;  ///< By place.
  std::set<std::string> skipped_;
  Senders senders_;
};

}  // namespace

void convert(const ConvertPlan& plan) {
  const Format format = format_for(plan.out);  // A wrong call is reported before a missing file.
  const std::vector<StreamConfig>& streams = plan.config.streams;
  const auto view = std::ranges::find(streams, plan.stream, &StreamConfig::name);
  if (format != Format::npz && view != streams.end() &&
      (view->recipe.scan || view->recipe.datagram_reflectivity)) {
    spdlog::warn("{} has no place for the stream's scan or datagram reflectivity; .npz has",
                 plan.out);
  }
  const std::optional<Camera> camera = view == streams.end() ? std::nullopt : view->recipe.camera;
  if (!plan.video.empty() && (!camera || !plan.video.starts_with(camera->name + '='))) {
    throw std::invalid_argument(fmt::format("--camera is {}, and {}", quote(plan.video),
                                            camera
                                                ? "the stream needs " + camera->name + "=FILE.y4m"
                                                : "--stream names no [[stream]] with a camera"));
  }
  const StopSignal stop(1);
  Conversion(plan, view == streams.end() ? nullptr : &*view).run(stop);
}

}  // namespace lidard
