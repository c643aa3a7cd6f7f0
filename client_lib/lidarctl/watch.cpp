#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "client_lib/lidarctl/commands.hpp"
#include "shm_protocol/clock.hpp"
#include "shm_protocol/descriptor.hpp"
#include "shm_protocol/frame_layout.hpp"

namespace lidard {
namespace {

std::string as_json(const Frame& frame, double latency_us) {
  const lidard_frame_header& header = frame.header();
  nlohmann::ordered_json line{{"sequence", header.sequence},
                              {"points", header.points},
                              {"missed", frame.missed()},
                              {"lost_datagrams", header.lost_datagrams},
                              {"start_sensor_ns", header.start_sensor_ns},
                              {"start_host_ns", header.start_host_ns},
                              {"latency_us", latency_us},
                              {"received_host_ns", header.received_host_ns},
                              {"datagrams", header.datagrams},
                              {"dropped_frames", header.dropped_frames},
                              {"generation", header.generation},
                              {"restarted", frame.restarted()},
                              {"epoch", header.epoch},
                              {"new_epoch", (header.flags & LIDARD_FRAME_NEW_EPOCH) != 0},
                              {"partial", (header.flags & LIDARD_FRAME_PARTIAL) != 0},
                              {"opencl", (header.flags & LIDARD_FRAME_OPENCL) != 0},
                              {"time_source", time_source_name(header.time_source)},
                              {"time_sync", time_sync_name(header.time_sync)},
                              {"sensor_status", header.sensor_status},
                              {"filtered_points", header.filtered_points},
                              {"missing_sensors", header.missing_sensors},
                              {"deskewed", (header.flags & LIDARD_FRAME_DESKEWED) != 0},
                              {"deskew_offset_ns", header.deskew_offset_ns}};
  if ((header.flags & LIDARD_FRAME_HAS_IMAGE) != 0) {
    line["image_offset_ns"] = header.image_offset_ns;
  }
  for (const SectionKind& kind : std::span(imu_sections).first(2)) {
    const std::string name(kind.name);
    for (const float value : frame.section<float>(name.c_str())) {
      line[name].push_back(value);
    }
  }
  return line.dump();
}

std::string as_text(const Frame& frame, double latency_us) {
  const lidard_frame_header& header = frame.header();
  const auto gyro = frame.section<float>("angular_velocity");
  const std::string content =
      gyro.empty() ? fmt::format("{:>6} points  {} lost", header.points, header.lost_datagrams)
                   : fmt::format("{:+.3f} rad/s  {:+.2f} m/s²", fmt::join(gyro, " "),
                                 fmt::join(frame.section<float>("linear_acceleration"), " "));
  return fmt::format(
      "frame {:<6} {}  {} missed  sensor time {:.3f} s ({})  latency {:.0f} µs{}{}{}",
      header.sequence, content, frame.missed(), to_seconds(Nanos(header.start_sensor_ns)),
      time_source_name(header.time_source), latency_us,
      (header.flags & LIDARD_FRAME_NEW_EPOCH) != 0 ? "  new epoch" : "",
      header.missing_sensors != 0 ? "  sensors missing" : "",
      frame.restarted() ? "  daemon restarted" : "");
}

}  // namespace

int watch(const Target& target, bool json) {
  follow(target, [&](const Frame& frame) {
    const auto latency_us =
        static_cast<double>(utc_now().count() - frame.header().received_host_ns) / 1e3;
    fmt::print("{}\n", json ? as_json(frame, latency_us) : as_text(frame, latency_us));
    if (std::fflush(stdout) != 0) {
      throw_errno("cannot write the output");
    }
  });
  return 0;
}

}  // namespace lidard
