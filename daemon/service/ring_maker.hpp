#pragma once

#include "daemon/service/sensors.hpp"

namespace lidard {

/// A stream and its ring.
struct Ring {
  StreamSpec spec;
  std::size_t bytes;
  std::shared_ptr<RingSink> sink;
  std::shared_ptr<Stream> points;  ///< One of these two is null.
  std::shared_ptr<ImuStream> imu;
};

/// The shared memory that a stream needs. Throws std::invalid_argument, with the reason, if the
/// stream cannot be made.
std::size_t ring_bytes(const StreamSpec& spec);

/// The same for a config's streams; with no list of sensors, for one of any model.
std::size_t ring_bytes_needed(const Config& config);

/// Makes rings that no reader can find yet, and that nothing feeds. For any thread.
struct RingMaker {
  std::string instance;
  Compute& compute;
  RetiredRings& retired;
  bool is_replay;  ///< A replay waits for the device, where live data is dropped.

  /// Of shared memory, with what retired rings can give back.
  std::size_t room() const { return free_shared_memory() + retired.bytes(); }

  Ring make(const StreamSpec& spec) const;
};

}  // namespace lidard
