// A frame with every camera product, from host memory to a ring's slot.
#include <fmt/format.h>

#include <random>
#include <thread>

#include "daemon/capture/image_sources.hpp"
#include "tests/bench/bench.hpp"
#include "tests/bench/frame_input.hpp"

namespace lidard::bench {
namespace {

struct CameraCost {
  Samples whole;
  Samples guided;  ///< On a GPU, with the transfers of all products.
};

CameraCost measure(Device& device, const Options& options, Camera camera,
                   std::uint32_t datagrams = 250, bool has_images = true) {
  camera.name = "bench";
  camera.max_offset = 10s;  // The same images serve the frame of 3 s.
  FrameInput input(options, {.camera = camera}, datagrams);
  const ImageSize size = camera.lens.size;
  ImageWriter writer(input.sandbox.instance(), camera.name, size, 10);
  Bytes image(size.bytes());
  std::ranges::generate(image, [random = std::minstd_rand(datagrams)]() mutable {
    return static_cast<std::uint8_t>(random());
  });
  const auto images = open_image_ring(input.sandbox.instance(), camera);
  FrameMaker maker(device, input, images.get());

  input.slice.pieces.front().batch->info.start_host = utc_now();
  const Nanos start = maker.publish().info.start_host;
  CameraCost cost;
  for (int round = 0; round < 41; ++round) {
    for (const Nanos age :
         has_images ? std::vector{camera.tensor_gap, 0ns} : std::vector<Nanos>()) {
      writer.publish({{{image.data(), size.width},
                       {&image[size.pixels()], size.chroma().width},
                       {image.data(), size.chroma().width}}},
                     start - age, false);
    }
    std::this_thread::sleep_for(20ms);
    maker.warm_up();
    const Nanos began = steady_now();
    const MadeFrame& made = maker.publish();
    cost.whole.add(steady_now() - began);
    if (made.info.image.has_value() != has_images) {
      throw std::runtime_error("a frame got no image");
    }
    StageTimes times = made.times;
    cost.guided.add(times["guided"] + times["upload"] + times["download"]);
  }
  return cost;
}

}  // namespace

void camera(const Options& options, Report& report) {
  const std::unique_ptr<Device> device = one_core_or(options.device);
  const auto lens = [](std::uint32_t width, std::uint32_t height) {
    return Lens{{width, height}, 0.7 * width, 0.7 * width, width / 2.0, height / 2.0};
  };
  const Lens usual = lens(1280, 720);
  Lens distorted = usual;
  distorted.distortion = {-0.2, 0.05, 0.001, 0.001};
  const auto add = [&](const std::string& what, const Camera& camera, std::uint32_t datagrams = 250,
                       bool has_images = true) {
    report.add({what, camera.lens.size.text(),
                measure(*device, options, camera, datagrams, has_images).whole});
  };
  const std::string size = usual.size.text();
  report.add({"all products",
              size,
              measure(*device, options, {.lens = usual}).whole,
              {},
              device->is_host() ? std::nullopt : std::optional(Target{Target::at_most, 2000})});
  report.add({"guided filter, radius 4", size,
              measure(*device, options, {.lens = usual, .radius = 4}).guided,
              options.time_peer({"guided", "1280", "720", "4"}),
              Target{Target::ratio_at_most, device->is_host() ? 0.5 : 0.05}});
  add("all products, 3 s of points", {.lens = usual}, 7500);
  add("all products, no image", {.lens = usual}, 250, false);
  add("all products, distortion and median", {.lens = distorted, .median = true});
  add("all products", {.lens = lens(322, 242)});
  add("all products", {.lens = lens(1920, 1080)});
  add("all products", {.lens = lens(3840, 2160)});
}

}  // namespace lidard::bench
