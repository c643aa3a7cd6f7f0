#include <fmt/core.h>

#include <cstring>

#include "client_lib/lidarctl/commands.hpp"
#include "shm_protocol/names.hpp"

namespace lidard {

int list(const Target& target) {
  const auto streams = list_streams(target.instance, target.trusted_uid);
  if (streams.empty()) {
    throw std::runtime_error("instance " + quote(target.instance) +
                             " has no streams: lidard is not running, or has found no sensor");
  }
  std::size_t width = 6;
  for (const lidard_stream_info& stream : streams) {
    width = std::max(width, std::strlen(stream.name));
  }
  fmt::print("{:<{}}  KIND    RATE_HZ      FRAMES  RING_MIB\n", "STREAM", width);
  for (const lidard_stream_info& stream : streams) {
    fmt::print("{:<{}}  {:<6}  {:>7.4g}  {:>10}  {:>8.1f}\n", stream.name, width,
               stream.kind == LIDARD_STREAM_IMU ? "imu" : "points",
               1e9 / static_cast<double>(stream.period_ns), stream.frames,
               static_cast<double>(stream.ring_bytes) / (1U << 20U));
  }
  return 0;
}

}  // namespace lidard
