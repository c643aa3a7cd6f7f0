// A frame with every camera product, from host memory to a ring's slot.
#include <fmt/format.h>

#include <random>
#include <thread>

#include "daemon/capture/image_sources.hpp"
#include "daemon/service/devices.hpp"
#include "tests/bench/bench.hpp"
#include "tests/bench/frame_input.hpp"

namespace lidard::bench {
namespace {

void measure(Device& device, const std::string& what, Camera camera, std::uint32_t datagrams,
             bool has_images = true) {
  camera.name = "bench";
  camera.max_offset = 10s;  // The same images serve the frame of 3 s.
  FrameInput input({.camera = camera}, datagrams);
  const ImageSize size = camera.lens.size;
  ImageWriter writer(input.sandbox.instance(), camera.name, size, 10);
  Bytes image(size.bytes());
  std::ranges::generate(image, [random = std::minstd_rand(datagrams)]() mutable {
    return static_cast<std::uint8_t>(random());
  });
  const auto images = open_image_ring(input.sandbox.instance(), camera);
  Pipeline pipeline(device, input.plan.recipe, input.plan.sources, images.get());
  input.prepare(pipeline);

  input.slice.pieces.front().batch->header.start_host_ns = utc_now().count();
  const Nanos start(input.publish(pipeline).header.start_host_ns);
  constexpr std::array shown{Stage::project, Stage::guided, Stage::organise,
                             Stage::tensor,  Stage::upload, Stage::download};
  Samples whole;
  std::array<Samples, shown.size()> stages;
  for (int round = 0; round < 41; ++round) {
    for (const Nanos age :
         has_images ? std::vector{camera.tensor_gap, 0ns} : std::vector<Nanos>()) {
      writer.publish({{{image.data(), size.width},
                       {&image[size.pixels()], size.chroma().width},
                       {image.data(), size.chroma().width}}},
                     start - age, false);
    }
    std::this_thread::sleep_for(20ms);
    pipeline.warm_up();
    const Nanos began = steady_now();
    const bool has_image = (input.publish(pipeline).header.flags & LIDARD_FRAME_HAS_IMAGE) != 0;
    whole.add(steady_now() - began);
    if (has_image != has_images) {
      throw std::runtime_error("a frame got no image");
    }
    for (std::size_t i = 0; i < shown.size(); ++i) {
      stages[i].add(pipeline.stage_times()[shown[i]]);
    }
  }
  fmt::print("{:<11}{:<22}{:>9.0f}{:>9.0f}", size.text(), what, whole.median_us(), whole.p99_us());
  for (Samples& stage : stages) {
    fmt::print("{:>9.0f}", stage.median_us());
  }
  fmt::print("\n");
}

}  // namespace

void camera(const Options& options) {
  const std::unique_ptr<Device> device = open_device(options.device);
  fmt::print(
      "\nAn Avia's frame with every camera product on device {}, in µs, after 20 ms of rest.\n"
      "{:<37}whole      p99  project   guided organise   tensor   upload download\n",
      device->name(), "");
  const auto lens = [](std::uint32_t width, std::uint32_t height) {
    return Lens{{width, height}, 0.7 * width, 0.7 * width, width / 2.0, height / 2.0};
  };
  const Lens usual = lens(1280, 720);
  Lens distorted = usual;
  distorted.distortion = {-0.2, 0.05, 0.001, 0.001};
  measure(*device, "", {.lens = usual}, 250);
  measure(*device, "radius 4", {.lens = usual, .radius = 4}, 250);
  measure(*device, "radius 4, 3 s of points", {.lens = usual, .radius = 4}, 7500);
  measure(*device, "no image", {.lens = usual}, 250, false);
  measure(*device, "distortion, median", {.lens = distorted, .median = true}, 250);
  measure(*device, "tensor of 512x256", {.lens = usual, .tensor_size = ImageSize{512, 256}}, 250);
  measure(*device, "", {.lens = lens(642, 482)}, 250);
  measure(*device, "", {.lens = lens(1920, 1080)}, 250);
}

}  // namespace lidard::bench
