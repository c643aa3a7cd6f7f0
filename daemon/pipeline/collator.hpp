#pragma once

#include "daemon/pipeline/recipe.hpp"
#include "kernels/device.hpp"

namespace lidard {

/// Decodes, filters and poses one sensor's datagrams.
class Collator {
 public:
  struct Target {
    Buffer& buffer;
    kernel::Cloud cloud;
    std::uint32_t zero_ns;                ///< The slot time that becomes 0.
    std::uint32_t capacity = UINT32_MAX;  ///< Of a circular cloud.
  };

  Collator(const Filters& filters, const Pose& pose);

  void run(Device& device, Buffer& batch, Generation generation, const Target& target,
           kernel::Pass pass);

 private:
  bool has_filters_;
  std::array<kernel::FilterJob, 2> jobs_;  ///< Tags mean other things in each generation.
};

}  // namespace lidard
