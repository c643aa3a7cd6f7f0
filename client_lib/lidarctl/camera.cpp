#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <lidard/camera.hpp>
#include <nlohmann/json.hpp>

#include "client_lib/cli/stop_signal.hpp"
#include "client_lib/cli/y4m_reader.hpp"
#include "client_lib/lidarctl/commands.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {
namespace {

/// A running daemon would refuse the images too, but only in its own log.
void check_with_daemon(const Target& target, const std::string& name, ImageSize size) {
  const std::optional<HealthReport> report = read_health(target.instance, target.trusted_uid);
  if (!report) {
    return;
  }
  const auto health = nlohmann::json::parse(report->json);
  for (const nlohmann::json& stream : health.at("streams")) {
    if (stream.contains("camera") && stream["camera"].at("name") == name) {
      const ImageSize wanted{stream["camera"].at("size").at(0), stream["camera"].at("size").at(1)};
      if (wanted != size) {
        throw std::runtime_error(
            fmt::format("the video is {}, and the config has {} for the camera {}", size.text(),
                        wanted.text(), quote(name)));
      }
      return;
    }
  }
  fmt::print(stderr, "lidarctl: no stream of the running lidard has the camera {} yet\n",
             quote(name));
}

}  // namespace

int camera(const Target& target, const std::string& name, double latency_ms) {
  check_camera_name(name);
  const StopSignal stop(1);
  ::fcntl(STDIN_FILENO, F_SETPIPE_SZ, 1 << 20);  // Fewer turns for each image, if it is a pipe.
  Y4mReader video(STDIN_FILENO, "the input", [&] { return !stop.requested(); });
  const ImageSize size = video.size();
  check_with_daemon(target, name, size);
  CameraPublisher publisher(
      {name.c_str(), target.instance.c_str(), size.width, size.height, video.rate_hz()});

  // A file is played at its rate. A pipe is only kept from flooding the ring.
  const bool is_file = ::lseek(STDIN_FILENO, 0, SEEK_CUR) >= 0;
  const Nanos step = from_seconds((is_file ? 1 : 0.66) / video.rate_hz());
  Nanos due = steady_now();
  std::uint64_t count = 0;
  std::vector<std::uint8_t> image;
  for (std::optional<Nanos> arrival; !stop.requested() && (arrival = video.read(image)); ++count) {
    const std::uint8_t* u = &image[size.pixels()];
    publisher.publish({.format = LIDARD_I420,
                       .width = size.width,
                       .height = size.height,
                       .planes = {image.data(), u, u + size.chroma().pixels()},
                       .host_ns = (*arrival - from_seconds(latency_ms / 1000)).count(),
                       .full_range = video.is_full_range()});
    for (due = std::max(due, steady_now() - 4 * step) + step;
         steady_now() < due && !stop.requested();) {
      std::this_thread::sleep_for(std::min<Nanos>(due - steady_now(), 100ms));
    }
  }
  fmt::print(stderr, "lidarctl: published {} images{}\n", count,
             video.is_cut_off() ? "; the last one is cut off" : "");
  return 0;
}

}  // namespace lidard
