#include "daemon/commands/convert.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <filesystem>
#include <set>

#include "client_lib/cli/stop_signal.hpp"
#include "client_lib/export/frame_files.hpp"
#include "daemon/capture/capture.hpp"
#include "daemon/capture/image_sources.hpp"
#include "daemon/commands/progress_bar.hpp"
#include "daemon/health/fault_summary.hpp"
#include "daemon/pipeline/stream.hpp"
#include "daemon/service/devices.hpp"
#include "daemon/service/roster.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

/// No clock runs, so a frame with a gap stays open until this much later data has been read.
constexpr Nanos reordering_window = 400ms;

void check_stream_choice(const ConvertPlan& plan, Capture& capture) {
  const Config& config = plan.config;
  std::vector<std::string> names;
  std::ranges::transform(config.streams, std::back_inserter(names), &StreamConfig::name);
  std::ranges::transform(config.sensors, std::back_inserter(names), &SensorConfig::name);
  if (plan.stream.empty() || std::ranges::contains(names, plan.stream)) {
    return;
  }
  if (config.sensors.empty()) {
    const bool may_be_address = plan.stream.find_first_not_of("0123456789.-") == std::string::npos;
    if (capture.units().empty() ? may_be_address : capture.units().has_name(plan.stream)) {
      return;
    }
    // A later list may name it.
    std::ranges::transform(capture.survey(), std::back_inserter(names), &UnitFacts::name);
  }
  if (!std::ranges::contains(names, plan.stream)) {
    throw std::invalid_argument(fmt::format("the config has no stream {}: use {}",
                                            quote(plan.stream), fmt::join(names, ", ")));
  }
}

class Conversion {
 public:
  /// `view` is null for sensors' own streams.
  Conversion(const ConvertPlan& plan, const StreamConfig* view, Capture& capture)
      : plan_(plan),
        view_config_(view),
        capture_(capture),
        files_(plan.out, plan.colouring),
        compute_(open_device(plan.config.device), Compute::Threading::none),
        roster_(plan.config.sensors),
        senders_(std::make_shared<Counters>(),
                 [this](const UnitFacts& heard) { return admit(capture_.units().of(heard)); }) {
    for (const SensorConfig& sensor : plan.config.sensors) {
      sensors_.push_back({{sensor.name, sensor.pose, sensor.model}});
    }
    follow_list(view && view->sensors.empty() ? capture.survey() : capture.preview(100ms));
  }

  void run(const StopSignal& stop) {
    try {
      read_all(stop);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("{}; {}", error.what(), files_.describe_kept()));
    }
    if (files_.frames() == 0) {
      throw skipped_.empty()
          ? capture_.no_data_error(senders_)
          : std::runtime_error(fmt::format("{} has no data of the chosen sensor, only of {}",
                                           capture_.name(), fmt::join(skipped_, ", ")));
    }
    files_.finish();
    const std::uint64_t dropped = report();
    if (const std::string error = capture_.error(); !error.empty()) {
      throw std::runtime_error(fmt::format("{} is incomplete: {}", plan_.out, error));
    }
    if (dropped > 0) {
      throw std::runtime_error(
          fmt::format("{} is incomplete: it lacks the points of {} datagrams", plan_.out, dropped));
    }
  }

 private:
  struct Sensor {
    Source source;
    std::shared_ptr<Vitals> vitals = std::make_shared<Vitals>();
    std::shared_ptr<SensorFeed> feed;  ///< Once it has sent.
    const Model* timing = nullptr;     ///< The model that its feed was given.

    const std::string& name() const { return source.name; }
  };

  void read_all(const StopSignal& stop) {
    ProgressBar bar;
    for (std::uint64_t count = 0; const auto record = capture_.next(); ++count) {
      if (!record->changed.empty()) {
        follow_list(capture_.units());
      }
      Capture::push(*record, senders_);
      settled_ = record->settled;
      if (view_ && view_->plan().sources.size() > 1) {
        senders_.advance(settled_);  // So that a sensor that falls silent holds up no frame.
      }
      if (count % 1024 == 0) {
        if (stop.requested()) {
          throw std::runtime_error("interrupted");
        }
        bar.show(capture_.progress(), files_.frames());
      }
    }
    capture_.finish(senders_);
  }

  std::shared_ptr<Stream> make_stream(const Recipe& recipe, Sources sources, std::size_t number,
                                      std::shared_ptr<StreamVitals> vitals,
                                      std::unique_ptr<ImageSource> images = nullptr) {
    const StreamPlan plan{recipe, std::move(sources), reordering_window, reordering_window};
    const auto write = [this, number](const FrameView& frame) {
      files_.write(frame, static_cast<std::uint8_t>(number));
    };
    return std::make_shared<Stream>(plan, compute_,
                                    std::make_shared<CallingSink>(plan.frame_bytes(), write),
                                    std::move(vitals), std::move(images));
  }

  /// Gives the unit's sensor a number if it has none, and takes its pose from the unit's facts.
  Sensor& note(const SensorConfig& config, const UnitFacts& unit) {
    const auto found = std::ranges::find(sensors_, config.name, &Sensor::name);
    if (found == sensors_.end() && sensors_.size() == max_sensors) {
      throw std::runtime_error(fmt::format("{} has more than {} sensors: choose one with --stream",
                                           capture_.name(), sensors_.size()));
    }
    Sensor& sensor = found == sensors_.end() ? sensors_.emplace_back(Source{config.name}) : *found;
    sensor.source.pose = config.pose_or(unit.stored_pose);
    return sensor;
  }

  void follow_list(const StoredUnits& units) {
    for (const UnitFacts& unit : units) {
      // A [[stream]]'s camera may be placed by a sensor that the stream does not take.
      if (const std::optional<SensorConfig> config = roster_.identify(unit);
          config && (view_config_ || is_chosen(config->name))) {
        note(*config, unit);
      }
    }
    update_view();
  }

  StreamPlan plan_view(const StreamConfig& view) const {
    Sources all;
    std::ranges::transform(sensors_, std::back_inserter(all), &Sensor::source);
    StreamPlan plan{view.recipe.placed_among(all), view.sensors.empty() ? all : Sources()};
    for (const std::string& name : view.sensors) {
      plan.sources.push_back(*std::ranges::find(all, name, &Source::name));
    }
    if (plan.recipe.camera) {
      plan.recipe.camera->takes_images = !plan_.video.empty();
    }
    // Where there is room for any model, a wrong one in the config costs no data.
    if (std::uint64_t{window_limits(view.recipe, {}).returns} * plan.sources.size() <=
        (view.recipe.mesh ? max_mesh_returns : max_frame_returns)) {
      for (Source& source : plan.sources) {
        source.model = nullptr;
      }
    }
    return plan;
  }

  /// Starts the chosen [[stream]], and starts it anew if its sensors or their poses have changed.
  void update_view() {
    if (view_config_ == nullptr || sensors_.empty()) {
      return;
    }
    const StreamPlan plan = plan_view(*view_config_);
    if (view_ && view_->plan().sources == plan.sources && view_->plan().recipe == plan.recipe) {
      return;
    }
    std::unique_ptr<ImageSource> images;
    if (view_) {
      for (const Sensor& sensor : sensors_) {
        if (sensor.feed && sensor.feed->rewire({sensor.timing})) {
          sensor.feed->advance(settled_);  // It then closes its frames.
        }
      }
      images = view_->release_images();
    } else if (plan.recipe.camera && plan.recipe.camera->takes_images) {
      images = open_video(plan_.video.substr(plan_.video.find('=') + 1), *plan.recipe.camera);
    }
    view_ = make_stream(plan.recipe, plan.sources, 0, view_vitals_, std::move(images));
    for (const Sensor& sensor : sensors_) {
      if (sensor.feed) {
        sensor.feed->rewire({sensor.timing, {view_->input(number_of(sensor))}});
      }
    }
  }

  bool is_chosen(const std::string& name) const {
    return view_config_
               ? view_config_->sensors.empty() || std::ranges::contains(view_config_->sensors, name)
               : plan_.stream.empty() || plan_.stream == name;
  }

  /// What the output calls it: its place in the chosen stream, or else among all sensors.
  std::size_t number_of(const Sensor& sensor) const {
    if (!view_) {
      return plan_.stream.empty() ? &sensor - sensors_.data() : 0;
    }
    const Sources& sources = view_->plan().sources;
    return std::ranges::find(sources, sensor.name(), &Source::name) - sources.begin();
  }

  std::shared_ptr<SensorFeed> admit(const UnitFacts& unit) {
    const std::optional<SensorConfig> config = roster_.identify(unit);
    if (!config || !is_chosen(config->name)) {
      if (skipped_.size() < max_sensors) {
        skipped_.insert(config ? config->name : unit.name());
      }
      return nullptr;
    }
    roster_.confirm(unit);
    Sensor& sensor = note(*config, unit);
    update_view();
    const std::size_t number = number_of(sensor);
    const Sources own{{sensor.name(), sensor.source.pose}};
    const std::shared_ptr<FeedOutput> output =
        view_ ? view_->input(number) : make_stream({}, own, number, sensor.vitals)->input(0);
    const Model* known = config->model ? config->model : unit.model;
    sensor.timing = plan_.model ? plan_.model : known;
    sensor.feed = std::make_shared<SensorFeed>(Wiring{sensor.timing, {output}}, sensor.vitals);
    return sensor.feed;
  }

  /// Returns how many sound datagrams are not in the output.
  std::uint64_t report() const {
    for (const std::string& warning : capture_.warnings(senders_)) {
      spdlog::warn("{}", warning);
    }
    if (const std::string failure = compute_.failure(); !failure.empty()) {
      spdlog::warn("the device failed, and the host took over: {}", failure);
    }
    std::uint64_t dropped = view_ ? report_view() : 0;
    for (const Sensor& sensor : sensors_) {
      if (sensor.feed) {
        dropped += report_sensor(sensor);
      } else if (is_chosen(sensor.name())) {
        spdlog::warn("{} has no data of {}", capture_.name(), sensor.name());
      }
    }
    if (!skipped_.empty()) {
      spdlog::info("left out, as not chosen: {}", fmt::join(skipped_, ", "));
    }
    spdlog::info("wrote {} points in {} frames to {}", files_.points(), files_.frames(), plan_.out);
    return dropped;
  }

  std::uint64_t report_sensor(const Sensor& sensor) const {
    const Vitals& vitals = *sensor.vitals;
    spdlog::info("sensor {} is {}: {}", number_of(sensor), sensor.name(),
                 describe_growth(vitals.snapshot()));
    if (vitals.rival_signs > 0) {
      spdlog::warn("{}: {}", sensor.name(), address_shared);
    } else if (vitals.contradicts_model) {
      spdlog::warn("{}: {}", sensor.name(), model_contradicted);
    }
    return report_drops(vitals, {sensor.name()});
  }

  std::uint64_t report_view() const {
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
    return report_drops(*view_vitals_, {.stream = plan_.stream});
  }

  const ConvertPlan& plan_;
  const StreamConfig* view_config_;
  Capture& capture_;
  FrameFiles files_;
  Compute compute_;
  std::shared_ptr<StreamVitals> view_vitals_ = std::make_shared<StreamVitals>();
  std::shared_ptr<Stream> view_;
  Roster roster_;
  std::vector<Sensor> sensors_;  ///< In the order of their numbers.
  std::set<std::string> skipped_;
  Senders senders_;
  Nanos settled_{};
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
  for (const std::string& in : plan.in) {
    if (std::error_code absent; std::filesystem::equivalent(in, plan.out, absent)) {
      throw std::invalid_argument("the output would replace the input, " + in);
    }
  }
  const StopSignal stop(1);
  Capture capture(plan.in);
  if (capture.units().empty()) {
    require_no_session(plan.config);
  }
  check_stream_choice(plan, capture);
  Conversion(plan, view == streams.end() ? nullptr : &*view, capture).run(stop);
}

}  // namespace lidard
