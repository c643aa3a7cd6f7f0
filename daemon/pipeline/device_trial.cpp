#include "daemon/pipeline/device_trial.hpp"

#include <random>

#include "daemon/pipeline/staged_pipeline.hpp"
#include "daemon/sensor/driver.hpp"
#include "kernels/host_device.hpp"

namespace lidard {
namespace {

constexpr Nanos trial_period = 10ms;
constexpr ImageSize trial_size{14, 10};

BatchPool::Handle make_batch(BatchPool& pool, const Driver& driver, std::minstd_rand& random) {
  BatchPool::Handle batch = pool.take();
  Bytes storage;
  for (Nanos time{}; time < trial_period; ++batch->info.datagrams) {
    const Datagram datagram = driver.trial_datagram(storage, random);
    batch->insert(datagram, static_cast<std::uint32_t>(time.count()));
    time += datagram.duration;
  }
  return batch;
}

class TrialImage final : public ImageSource {
  std::vector<Image> list(Nanos frame_start, Nanos /*until*/) override {
    return {{0, frame_start}};
  }

  bool copy(const Image& /*image*/, std::span<std::byte> to) override {
    std::ranges::generate(to.first(trial_size.bytes()),
                          [value = 0]() mutable { return static_cast<std::byte>(value += 37); });
    return true;
  }
};

/// Each section's values.
std::vector<std::vector<double>> frame_on(Device& device, const Driver& driver,
                                          std::uint32_t sensors) {
  const Recipe recipe{
      .period = trial_period,
      .filters = {.azimuth_deg = {-15, 14},
                  .dropped_noise = {"dust"},
                  .drop_boxes = {{Bounds{}, Bounds{0.1, 0.7}}}},
      .deskew = true,
      .scan = PlanarScan{.bearings = 90},
      .voxel = VoxelGrid{0.17},
      .datagram_reflectivity = true,
      .mesh = MeshCut{},
      .camera = Camera{.lens = {trial_size, 21, 21, 6.3, 4.4}, .radius = 1, .median = true}};
  const Sources sources(sensors, {.pose = {0.11, 0.23, 0.37, 1, 2, 3}});
  BatchPool pool({}, trial_period);
  std::minstd_rand random(sensors);
  Slice slice;
  for (std::uint32_t source = 0; source < sensors; ++source) {
    slice.pieces.push_back({source, make_batch(pool, driver, random)});
  }
  const Pages frame(StageChain(recipe, sources).max_frame_bytes());
  const GyroSamples gyro{{0ns, {0.3, 0.5, 0.7}}};
  TrialImage image;
  const Outline outline = StagedPipeline(device, recipe, sources, sensors == 1 ? &image : nullptr)
                              .make(slice, {&gyro, 1}, frame.bytes())
                              .outline;

  std::vector<std::vector<double>> values;
  for (const lidard_section& section : outline.sections()) {
    const auto add = [&](const auto* first) {
      const std::span typed(first, section.bytes / sizeof(*first));
      values.emplace_back(typed.begin(), typed.end());
    };
    if (section.type == LIDARD_FLOAT32) {
      add(frame.at<float>(section.offset));
    } else if (section.type == LIDARD_UINT32) {
      add(frame.at<std::uint32_t>(section.offset));
    } else {
      add(frame.at<std::uint8_t>(section.offset));
    }
  }
  return values;
}

}  // namespace

void try_all_stages(Device& device) {
  // OpenCL lets a device's divisions and roots be a few units in the last place off.
  const auto is_near = [](double a, double b) {
    return a == b || std::abs(a - b) < 1e-3 || (std::isnan(a) && std::isnan(b));
  };
  HostDevice host;
  for (const Driver* driver : drivers()) {
    for (const std::uint32_t sensors : {1, 2}) {
      if (!std::ranges::equal(
              frame_on(device, *driver, sensors), frame_on(host, *driver, sensors),
              [&](const auto& a, const auto& b) { return std::ranges::equal(a, b, is_near); })) {
        throw std::runtime_error(
            "in the self-test of the stages, its frame differs from the host's");
      }
    }
  }
}

StageTimes test_device(Device& device) {
  const StageTimes times = drivers().front()->test_decoder(device);
  for (const Driver* driver : drivers().subspan(1)) {
    driver->test_decoder(device);
  }
  if (!device.is_host()) {
    try_all_stages(device);
  }
  return times;
}

}  // namespace lidard
