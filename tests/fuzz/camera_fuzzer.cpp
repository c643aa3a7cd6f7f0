// A camera's images, from a YUV4MPEG2 file or from a ring that is being corrupted, into frames.
#include "daemon/capture/image_sources.hpp"
#include "shm_protocol/names.hpp"
#include "tests/fuzz/audit.hpp"
#include "tests/fuzz/corruption.hpp"
#include "tests/fuzz/memory_file.hpp"
#include "tests/support/capture_files.hpp"
#include "tests/support/sandbox.hpp"

namespace lidard::test {
namespace {

constexpr Nanos first_image_utc = 1'800'000'000s;

Camera chosen_camera(Choices& choices) {
  const ImageSize size{2U + choices.below(30), 2U + choices.below(14)};
  Camera camera{
      .name = "cam",
      .lens = {size, 1.0 * size.width, 1.0 * size.width, size.width / 2.0, size.height / 2.0},
      .radius = 1U + choices.below(Camera::max_radius),
      .median = choices.flag(),
      .tensor_gap = 10ms};
  if (choices.flag()) {
    camera.tensor_size = {2U + 2 * choices.below(8), 2U + 2 * choices.below(8)};
  }
  return camera;
}

/// Three frames, each after a call of `between`.
void film(const Camera& camera, std::unique_ptr<ImageSource> images,
          const std::function<void()>& between) {
  static const Traffic traffic = exact_traffic(2, 1);
  Audit audit({{.period = 10ms, .window = 10ms, .camera = camera}, Sources(1)}, std::move(images));
  Sent sent = traffic.front();
  for (Nanos time{}; time < 30ms; time += 2ms) {
    if (time % 10ms == 0ms) {
      between();
    }
    sent.set_stamp(time);
    audit.push({.payload = sent.bytes}, {time, first_image_utc + time});
  }
  audit.finish();
}

void film_from_ring(const Camera& camera, Choices& choices) {
  static const Sandbox sandbox;
  const RingSpec spec{camera_instance(sandbox.instance(), camera.name), std::string(image_stream)};
  ImageWriter writer(sandbox.instance(), camera.name, camera.lens.size, 1);
  const Bytes plane(camera.lens.size.pixels(), 99);
  const ImageWriter::Plane any{plane.data(), 1};
  // The writer trusts its own segment, so it is done before that is corrupted.
  for (int left = choices.below(6); left > 0; --left) {
    writer.publish({any, any, any}, first_image_utc + choices.time(28), choices.flag());
  }
  film(camera, open_image_ring(sandbox.instance(), camera), [&] {
    for (int left = choices.below(4); left > 0; --left) {
      corrupt(segment_path(segment_name(spec.instance, spec.stream)), choices);
    }
  });
}

void run_camera(ByteSpan input) {
  Choices choices(input);
  const bool is_ring = choices.flag();
  const Camera camera = chosen_camera(choices);
  if (is_ring) {
    film_from_ring(camera, choices);
    return;
  }
  const MemoryFile file(choices.rest());
  std::unique_ptr<ImageSource> video;
  try {
    video = open_video(file.path(), camera);
  } catch (const std::runtime_error&) {
    return;
  } catch (const std::invalid_argument&) {
    return;
  }
  film(camera, std::move(video), [] {});
}

std::vector<Bytes> camera_seeds() {
  const Bytes image = bytes_of("FRAME\n") + Bytes(ImageSize{5, 4}.bytes(), 120);
  std::vector<Bytes> seeds{
      Bytes{0, 3, 2, 1, 1, 0} + bytes_of("YUV4MPEG2 W5 H4 F100:1 Ip A1:1 C420jpeg\n") + image +
          image + image,
      Bytes{0, 3, 2, 3, 0, 1, 1, 1} + bytes_of("YUV4MPEG2 W5 H4 XCOLORRANGE=FULL\n") + image};
  for (std::size_t at = 0; at < 450; at += 8) {
    seeds.push_back(Bytes{1, 3, 2, 1, 1, 0, 2, 0, 0, 0, 150, 16, 1, 1} +
                    corruption(at < 80 ? at : page_bytes + at - 56, 5U));
  }
  return seeds;
}

}  // namespace

const Fuzzer camera_fuzzer{"cameras", run_camera, camera_seeds};

}  // namespace lidard::test
