#pragma once

#include <lidard/frame.h>

#include <memory>

#include "tests/support/traffic.hpp"

namespace lidard::test {

/// Runs someone else's collation kernel, loaded from a file: one work-item a datagram, Cartesian
/// types only, no compaction. It gets the same pinned transfers and blocking wait as ours.
class BaselineKernel {
 public:
  /// On the first GPU, or else on any OpenCL device. The datagrams must be of one type.
  BaselineKernel(const std::string& path, const Traffic& traffic);
  BaselineKernel(const BaselineKernel&) = delete;
  BaselineKernel& operator=(const BaselineKernel&) = delete;
  ~BaselineKernel();

  /// From host memory to host memory. Empty returns are points at the origin.
  std::span<const lidard_point> run();

  /// The kernel alone, by the device's clock.
  Nanos kernel_time();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace lidard::test
