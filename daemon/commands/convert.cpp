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
#include "daemon/pipeline/window.hpp"
#include "daemon/service/devices.hpp"
#include "daemon/service/sensors.hpp"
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
    std::ranges::transform(capture.all_units(), std::back_inserter(names), &UnitFacts::name);
  }
  if (!std::ranges::contains(names, plan.stream)) {
    throw std::invalid_argument(fmt::format("the config has no stream {}: use {}",
                                            quote(plan.stream), fmt::join(names, ", ")));
  }
}

/// With no other [[stream]] than the chosen one, and with the model that the command line gives.
Config config_for(const ConvertPlan& plan, const StreamConfig* view) {
  Config config = plan.config;
  config.streams = view ? std::vector{*view} : std::vector<StreamConfig>();
  for (SensorConfig& sensor : config.sensors) {
    sensor.model = plan.model ? plan.model : sensor.model;
  }
  return config;
}

class Conversion {
 public:
  /// `view` is null for sensors' own streams.
  Conversion(const ConvertPlan& plan, const StreamConfig* view, Capture& capture)
      : plan_(plan),
        view_(view),
        capture_(capture),
        files_(plan.out, plan.colouring),
        compute_(open_device(plan.config.device), Compute::Threading::none),
        sensors_(Sensors().with(config_for(plan, view))),
        senders_(std::make_shared<Counters>(),
                 [this](const UnitFacts& heard) { return admit(capture_.units().of(heard)); }) {
    spdlog::info("computing on device {}", compute_.device_name());
    follow_list(view && view->sensors.empty() ? capture.all_units() : capture.first_units(100ms));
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
  using Sensor = Sensors::Sensor;

  void read_all(const StopSignal& stop) {
    ProgressBar bar;
    for (std::uint64_t count = 0; const auto record = capture_.next(); ++count) {
      if (!record->changed.empty()) {
        follow_list(capture_.units());
      }
      Capture::push(*record, senders_);
      settled_ = record->settled;
      if (is_merging_) {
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

  bool is_chosen(const std::string& name) const {
    return view_ ? view_->sensors.empty() || std::ranges::contains(view_->sensors, name)
                 : plan_.stream.empty() || plan_.stream == name;
  }

  /// What the output calls it: its place in the chosen stream, or else among all sensors.
  std::size_t number_of(const Sensor& sensor) const {
    if (view_ == nullptr) {
      return plan_.stream.empty() ? sensor.order : 0;
    }
    const Sources& sources = streams_.at(view_->name)->plan().sources;
    return std::ranges::find(sources, sensor.config.name, &Source::name) - sources.begin();
  }

  const Sensor& enter(UnitFacts unit) {
    unit.model = plan_.model ? plan_.model : unit.model;
    const std::optional<SensorConfig> config = sensors_.matcher().identify(unit);
    if (sensors_.by_name().size() == max_sensors && config &&
        !sensors_.by_name().contains(config->name)) {
      throw std::runtime_error(fmt::format("{} has more than {} sensors: choose one with --stream",
                                           capture_.name(), max_sensors));
    }
    return sensors_.enter(unit, std::make_shared<Vitals>());
  }

  void follow_list(const StoredUnits& units) {
    for (const UnitFacts& unit : units) {
      // A [[stream]]'s camera may be placed by a sensor that the stream does not take.
      if (const std::optional<SensorConfig> config = sensors_.matcher().identify(unit);
          config && (view_ || is_chosen(config->name))) {
        sensors_.expect(unit);
        enter(unit);
      }
    }
    follow_sensors();
  }

  std::shared_ptr<SensorFeed> admit(const UnitFacts& unit) {
    const std::optional<SensorConfig> config = sensors_.matcher().identify(unit);
    if (!config || !is_chosen(config->name)) {
      if (skipped_.size() < max_sensors) {
        skipped_.insert(config ? config->name : unit.name());
      }
      return nullptr;
    }
    sensors_.expect(unit);
    const std::shared_ptr<SensorFeed> feed = enter(unit).feed;
    follow_sensors();
    return feed;
  }

  StreamPlan plan_for(const StreamSpec& spec) const {
    if (!spec.obstacle.empty()) {
      throw std::invalid_argument(spec.obstacle);
    }
    StreamPlan plan{spec.recipe, spec.sources, reordering_window};
    if (plan.recipe.camera) {
      plan.recipe.camera->takes_images = !plan_.video.empty();
    }
    // Where there is room for any model, a wrong one in the config costs no data.
    if (std::uint64_t{window_limits(plan.recipe, {}).returns} * plan.sources.size() <=
        plan.recipe.max_returns()) {
      for (Source& source : plan.sources) {
        source.model = nullptr;
      }
    }
    return plan;
  }

  std::shared_ptr<Stream> make_stream(const StreamSpec& spec, const StreamPlan& plan) {
    if (const std::optional<Camera>& camera = plan.recipe.camera;
        camera && camera->takes_images && !video_) {
      video_ = open_video(plan_.video.substr(plan_.video.find('=') + 1), *camera);
    }
    const auto write = [this, number = view_ ? 0 : number_of(sensors_.by_name().at(spec.name))](
                           const FrameView& frame) {
      files_.write(frame, static_cast<std::uint8_t>(number));
    };
    is_merging_ = plan.sources.size() > 1;
    return Stream::make({plan, compute_, std::make_shared<CallingSink>(plan.frame_bytes(), write),
                         spec.vitals, video_});
  }

  /// Starts the chosen streams, and starts one anew if its sensors or their poses have changed.
  void follow_sensors() {
    Outputs outputs;
    for (const StreamSpec& spec : sensors_.streams()) {
      if (view_ ? spec.kind != StreamSpec::Kind::configured
                : spec.kind != StreamSpec::Kind::own || !is_chosen(spec.name)) {
        continue;
      }
      const StreamPlan plan = plan_for(spec);
      std::shared_ptr<Stream>& stream = streams_[spec.name];
      if (!stream || stream->plan().sources != plan.sources ||
          stream->plan().recipe != plan.recipe) {
        stream = make_stream(spec, plan);
      }
      outputs.points.push_back(stream);
    }
    if (sensors_.rewire(outputs) && view_) {
      for (const auto& [name, sensor] : sensors_.by_name()) {
        sensor.feed->advance(settled_);  // It then closes the old stream's frames.
      }
    }
  }

  /// Returns how many sound datagrams are not in the output.
  std::uint64_t report() const {
    for (const std::string& warning : capture_.warnings(senders_)) {
      spdlog::warn("{}", warning);
    }
    for (const StreamSpec& spec : sensors_.streams()) {
      if (const std::string failure = spec.vitals->device_failure.get();
          !failure.empty() && spec.kind != StreamSpec::Kind::imu) {
        spdlog::warn("{}: the device failed, and the host took over: {}", spec.name, failure);
      }
    }
    std::uint64_t dropped = view_ ? report_view(*sensors_.views().at(view_->name).vitals) : 0;
    std::map<std::size_t, const Sensor*> chosen;
    for (const auto& [name, sensor] : sensors_.by_name()) {
      if (is_chosen(name)) {
        chosen[number_of(sensor)] = &sensor;
      }
    }
    for (const auto& [number, sensor] : chosen) {
      if (sensor->vitals->driver != nullptr) {
        dropped += report_sensor(number, sensor->config.name, *sensor->vitals);
      } else {
        spdlog::warn("{} has no data of {}", capture_.name(), sensor->config.name);
      }
    }
    if (!skipped_.empty()) {
      spdlog::info("left out, as not chosen: {}", fmt::join(skipped_, ", "));
    }
    spdlog::info("wrote {} points in {} frames to {}", files_.points(), files_.frames(), plan_.out);
    return dropped;
  }

  static std::uint64_t report_sensor(std::size_t number, const std::string& name,
                                     const Vitals& vitals) {
    spdlog::info("sensor {} is {}: {}", number, name, describe_growth(vitals.snapshot()));
    if (vitals.rival_signs > 0) {
      spdlog::warn("{}: {}", name, address_shared);
    } else if (vitals.contradicts_model) {
      spdlog::warn("{}: {}", name, model_contradicted);
    }
    return report_drops(vitals, {name});
  }

  std::uint64_t report_view(const StreamVitals& vitals) const {
    spdlog::info("stream {}: {}", plan_.stream, describe_growth(vitals.snapshot()));
    if (const std::uint64_t frames = vitals[Count::not_deskewed]; frames > 0) {
      spdlog::warn("{} of {} frames are not deskewed, because no IMU's samples cover them", frames,
                   files_.frames());
    }
    if (const std::string problem = vitals.camera_problem.get(); !problem.empty()) {
      spdlog::warn("{}", problem);
    }
    if (const std::uint64_t frames = files_.frames() - vitals[Count::with_image];
        frames > 0 && !plan_.video.empty()) {
      spdlog::warn("{} of {} frames have no image near their time", frames, files_.frames());
    }
    return report_drops(vitals, {.stream = plan_.stream});
  }

  const ConvertPlan& plan_;
  const StreamConfig* view_;
  Capture& capture_;
  FrameFiles files_;
  Compute compute_;
  std::shared_ptr<ImageSource> video_;
  std::map<std::string, std::shared_ptr<Stream>> streams_;
  bool is_merging_ = false;
  Sensors sensors_;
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
