#pragma once

#include "daemon/pipeline/recipe.hpp"
#include "daemon/pipeline/workspace.hpp"
#include "kernels/kernels.hpp"

namespace lidard {

/// Decodes, filters and poses one sensor's datagrams.
class Collator {
 public:
  struct Target {
    Buffer& buffer;
    kernel::Cloud cloud;
    std::uint32_t zero_ns;                ///< The row time that becomes 0.
    std::uint32_t capacity = UINT32_MAX;  ///< Of a circular cloud.
  };

  Collator(const Filters& filters, const Pose& pose);

  void run(Device& device, Buffer& batch, const Decoding& decoding, const Target& target,
           kernel::Pass pass);

 private:
  void use(const Decoding& decoding);

  bool has_filters_;
  std::vector<std::string> dropped_noise_;
  kernel::FilterJob job_;
  const Decoding* decoding_ = nullptr;  ///< That the kernel and the job's tags are for.
  std::string kernel_;
};

/// Runs a tiny chain. A GPU and its driver take several times longer for the first chain after a
/// few milliseconds of rest than for the next.
class WarmUp {
 public:
  void run(Workspace& space, const Decoding& decoding);

 private:
  Collator collator_{{}, {}};
  std::shared_ptr<const Pages> input_ = std::make_shared<Pages>(page_bytes);
  std::shared_ptr<const Pages> output_ = std::make_shared<Pages>(page_bytes);
};

}  // namespace lidard
