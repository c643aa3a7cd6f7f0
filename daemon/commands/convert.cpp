#include "daemon/commands/convert.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <set>

#include "client_lib/cli/stop_signal.hpp"
#include "client_lib/export/frame_files.hpp"
#include "daemon/assembly/senders.hpp"
#include "daemon/capture/capture_reader.hpp"
#include "daemon/commands/progress_bar.hpp"
#include "daemon/pipeline/sensor_streams.hpp"
#include "daemon/service/devices.hpp"
#include "daemon/service/roster.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

/// No clock runs, so a frame with a gap stays open until this much later data has been read.
constexpr Nanos reordering_window = 400ms;

class FileOutput final : public FeedOutput {
 public:
  FileOutput(Device& device, const Pose& pose, AssemblyRules rules, FrameFiles& files,
             std::uint8_t sensor)
      : limits_(frame_limits(nullptr, rules.period)),
        pool_(rules.max_open_frames(), limits_),
        memory_(Pipeline::frame_bytes(limits_)),
        pipeline_(device, pose, limits_),
        files_(files),
        sensor_(sensor) {}

  BatchPool& pool() override { return pool_; }

  void frame(BatchPool::Handle batch) override {
    const Outline outline = pipeline_.finish(*batch, memory_.bytes());
    files_.write(FrameView({&outline.header, outline.table.data(), memory_.at<unsigned char>(0)}),
                 sensor_);
  }

  void imu(const lidard_frame_header& /*header*/, const gen1::ImuSample& /*sample*/) override {}

 private:
  FrameLimits limits_;
  BatchPool pool_;
  Pages memory_;
  Pipeline pipeline_;
  FrameFiles& files_;
  std::uint8_t sensor_;
};

class Conversion {
 public:
  explicit Conversion(const ConvertPlan& plan)
      : plan_(plan),
        reader_(plan.in),
        files_(plan.out),
        device_(open_device(plan.config.device)),
        roster_(plan.config.sensors),
        senders_(std::make_shared<Counters>(), [this](Ipv4 address) { return admit(address); }) {}

  void run(const StopSignal& stop) {
    ProgressBar bar;
    for (std::uint64_t count = 0; const auto record = reader_.next(); ++count) {
      senders_.push(record->sender, record->payload, {record->time, record->time});
      if (count % 1024 == 0) {
        if (stop.requested()) {
          throw std::runtime_error("interrupted");
        }
        bar.show(reader_.progress(), files_.frames());
      }
    }
    senders_.admit_if_empty();
    senders_.finish();
    bar.clear();
    if (files_.frames() == 0) {
      throw skipped_.empty()
          ? reader_.no_data_error(senders_.counters())
          : std::runtime_error(fmt::format("{} has no data of the chosen sensor, only of {}",
                                           plan_.in, fmt::join(skipped_, ", ")));
    }
    files_.finish();
    report();
  }

 private:
  std::shared_ptr<SensorFeed> admit(Ipv4 address) {
    const std::optional<SensorConfig> sensor = roster_.identify("", address);
    if (!sensor || (!plan_.stream.empty() && sensor->name != plan_.stream)) {
      if (skipped_.size() < max_sensors) {
        skipped_.insert(sensor ? sensor->name : to_string(address));
      }
      return nullptr;
    }
    if (taken_.size() == max_sensors) {
      throw std::runtime_error(fmt::format("{} has more than {} sensors: choose one with --stream",
                                           plan_.in, max_sensors));
    }
    roster_.confirm("", address);
    const AssemblyRules rules{plan_.config.rules.period, reordering_window};
    const auto counters = std::make_shared<Vitals>();
    auto output =
        std::make_shared<FileOutput>(*device_, sensor->pose, rules, files_, taken_.size());
    taken_.emplace_back(sensor->name, counters);
    return std::make_shared<SensorFeed>(rules, plan_.model ? plan_.model : sensor->model,
                                        std::move(output), counters);
  }

  void report() const {
    for (const std::string& warning : reader_.warnings(senders_.counters())) {
      spdlog::warn("{}", warning);
    }
    for (std::size_t i = 0; i < taken_.size(); ++i) {
      const auto& [name, counters] = taken_[i];
      spdlog::info("sensor {} is {}: {}", i, name, describe_growth(counters->snapshot()));
      if (counters->contradicts_model) {
        spdlog::warn("{}: {}", name, model_contradicted);
      }
    }
    if (!skipped_.empty()) {
      spdlog::info("left out, as not chosen: {}", fmt::join(skipped_, ", "));
    }
    spdlog::info("wrote {} points in {} frames to {}", files_.points(), files_.frames(), plan_.out);
  }

  const ConvertPlan& plan_;
  CaptureReader reader_;
  FrameFiles files_;
  std::unique_ptr<Device> device_;
  Roster roster_;
  std::vector<std::pair<std::string, std::shared_ptr<Vitals>>> taken_;
  std::set<std::string> skipped_;
  Senders senders_;
};

}  // namespace

void convert(const ConvertPlan& plan) {
  format_for(plan.out);  // A wrong call is reported before a missing file.
  require_known_addresses(plan.config);
  const std::vector<SensorConfig>& listed = plan.config.sensors;
  if (!plan.stream.empty() && !listed.empty() &&
      std::ranges::find(listed, plan.stream, &SensorConfig::name) == listed.end()) {
    throw std::invalid_argument("the config has no stream " + quote(plan.stream));
  }
  const StopSignal stop(1);
  Conversion(plan).run(stop);
}

}  // namespace lidard
