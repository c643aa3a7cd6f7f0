#pragma once

#include <boost/circular_buffer.hpp>

#include "daemon/assembly/vitals.hpp"

namespace lidard {

/// Finds which way is up for a sensor, from its IMU's samples while it is at rest.
class RestWatch {
 public:
  void add(const ImuSample& sample, Nanos now, Vitals& vitals);

 private:
  struct Sums {
    Vector3 force_g{};
    double squared_rate = 0;
    int samples = 0;
  };

  Sums sums_;
  Nanos began_{};
  boost::circular_buffer<Vector3> calm_{4};  ///< The mean forces of the last half seconds.
};

}  // namespace lidard
