#include "daemon/sim/video.hpp"

#include <fmt/format.h>

#include <thread>

namespace lidard::sim {
namespace {

/// Y, U and V of a blue sky, a grey floor, beige walls, a red crate and a green ball.
std::array<std::uint8_t, 3> colour_of(const std::optional<Hit>& hit) {
  switch (hit ? hit->reflectivity : 0) {
    case 0:
      return {170, 170, 100};
    case 20:
      return {80, 128, 128};
    case 60:
      return {200, 112, 136};
    case 120:
      return {90, 104, 210};
    default:
      return {130, 86, 66};
  }
}

void render(const Camera& camera, const Optics& vehicle, double seconds, Bytes& image) {
  const Lens& lens = camera.lens;
  const ImageSize chroma = lens.size.chroma();
  const Mount mount(camera.pose);
  for (std::uint32_t row = 0; row < lens.size.height; ++row) {
    for (std::uint32_t column = 0; column < lens.size.width; ++column) {
      const double left = (lens.cx - column) / lens.fx;
      const double up = (lens.cy - row) / lens.fy;
      const double forward = 1 / std::sqrt(1 + left * left + up * up);
      const auto [y, u, v] = colour_of(vehicle.look(
          seconds, mount.origin(), mount.turn({forward, left * forward, up * forward})));
      const std::size_t at = lens.size.pixels() + std::size_t{row / 2} * chroma.width + column / 2;
      image[std::size_t{row} * lens.size.width + column] = y;
      image[at] = u;
      image[at + chroma.pixels()] = v;
    }
  }
}

}  // namespace

void write_video(const VideoPlan& plan, const Optics& vehicle, Nanos duration, bool is_live,
                 const std::function<bool()>& keep_going) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      plan.path == "-" ? ::fdopen(::dup(STDOUT_FILENO), "wb")
                       : std::fopen(plan.path.c_str(), "wbe"),
      std::fclose);
  if (!file) {
    throw_errno("cannot write " + plan.path);
  }
  const ImageSize size = plan.camera.lens.size;
  fmt::print(file.get(), "YUV4MPEG2 W{} H{} F{}:1 Ip A1:1 C420jpeg\n", size.width, size.height,
             plan.rate_hz);
  const bool is_moving = vehicle.turn_deg_s != 0 || vehicle.drive_m_s != 0;
  const Nanos start = steady_now();
  Bytes image(size.bytes());
  for (std::int64_t number = 0; Nanos(1s) * number / plan.rate_hz < duration && keep_going();
       ++number) {
    const Nanos time = Nanos(1s) * number / plan.rate_hz;
    if (number > 0 && is_live && start + time < steady_now()) {
      continue;  // As a camera drops images.
    }
    if (number == 0 || is_moving) {
      render(plan.camera, vehicle, to_seconds(time), image);
    }
    std::this_thread::sleep_for(is_live ? start + time - steady_now() : 0ns);
    std::fputs("FRAME\n", file.get());
    if (std::fwrite(image.data(), image.size(), 1, file.get()) != 1 ||
        std::fflush(file.get()) != 0) {
      throw_errno("cannot write " + plan.path);
    }
  }
}

}  // namespace lidard::sim
