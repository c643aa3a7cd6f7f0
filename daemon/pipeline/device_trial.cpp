#include "daemon/pipeline/device_trial.hpp"

#include <random>

#include "daemon/pipeline/pipeline.hpp"
#include "kernels/host_device.hpp"

namespace lidard {
namespace {

constexpr Nanos period = 10ms;
constexpr ImageSize trial_size{14, 10};

/// Returns scattered over a rough wall 10 m ahead, a tenth of them empty.
BatchPool::Handle make_batch(BatchPool& pool, std::minstd_rand& random) {
  const auto between = [&](std::int32_t low, std::int32_t high) {
    return low + static_cast<std::int32_t>(random() % (high - low));
  };
  BatchPool::Handle batch = pool.take();
  for (std::uint32_t time_ns = 0; Nanos(time_ns) < period; time_ns += 400'000) {
    Bytes samples;
    for (int record = 0; record < 96; ++record) {
      const int scale = between(0, 10) == 0 ? 0 : 1;
      const std::array mm{between(10'000, 10'050) * scale, between(-3000, 3000) * scale,
                          between(-2000, 2000) * scale};
      append(samples, mm, static_cast<std::uint16_t>(random()));
    }
    Datagram datagram{
        .samples = samples,
        .slot = {.encoding = kernel::encoding_cartesian_tagged, .records = 96, .returns = 1}};
    datagram.apply(model_named("Avia").timing());
    batch->insert(datagram, time_ns);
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
std::vector<std::vector<double>> frame_on(Device& device, std::uint32_t sensors) {
  const Recipe recipe{
      .period = period,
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
  BatchPool pool(sources.front().limits(period));
  std::minstd_rand random(sensors);
  Slice slice;
  for (std::uint32_t source = 0; source < sensors; ++source) {
    slice.pieces.push_back({source, make_batch(pool, random)});
  }
  const Pages frame(FrameFormat(recipe, sources).max_bytes());
  const GyroSamples gyro{{0ns, {0.3, 0.5, 0.7}}};
  TrialImage image;
  const Outline outline = Pipeline(device, recipe, sources, sensors == 1 ? &image : nullptr)
                              .finish(slice, {&gyro, 1}, frame.bytes());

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
    return std::abs(a - b) < 1e-3 || (std::isnan(a) && std::isnan(b));
  };
  HostDevice host;
  for (const std::uint32_t sensors : {1, 2}) {
    if (!std::ranges::equal(
            frame_on(device, sensors), frame_on(host, sensors),
            [&](const auto& a, const auto& b) { return std::ranges::equal(a, b, is_near); })) {
      throw std::runtime_error("in the self-test of the stages, its frame differs from the host's");
    }
  }
}

}  // namespace lidard
