// From gyro samples to the rotations that deskew a frame.
#pragma once

#include <boost/circular_buffer.hpp>

#include "daemon/assembly/batch.hpp"
#include "daemon/base/pose.hpp"

namespace lidard {

struct GyroSample {
  Nanos time;
  Vector3 rate;  ///< In rad/s, on the vehicle's axes.
};

using GyroSamples = std::vector<GyroSample>;

/// One sensor's last seconds of samples.
class GyroTrack {
 public:
  void add(std::uint32_t run, const GyroSample& sample);

  /// Those for a window that ends with this batch, on the stream's clock.
  GyroSamples for_window(const Batch& batch, Nanos window) const;

 private:
  boost::circular_buffer<std::pair<std::uint32_t, GyroSample>> samples_{2048};
};

/// For each knot from `start` to past `end`, the rotation that turns a point seen then into the
/// vehicle's frame at `end`. Empty unless the samples cover that time.
std::vector<kernel::Rotation> deskew_knots(const GyroSamples& samples, Nanos start, Nanos end);

}  // namespace lidard
