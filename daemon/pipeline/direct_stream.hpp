#pragma once

#include "daemon/pipeline/direct_pipeline.hpp"
#include "daemon/pipeline/on_device.hpp"
#include "daemon/pipeline/stream.hpp"

namespace lidard {

/// A stream that only decodes. Little of that is left when a frame closes: the host collates on the
/// feeds' thread as the datagrams come, and a GPU does all that has come just before the close.
/// Either way the feeds' thread then collates the last datagrams, and publishes with no hop.
class DirectStream final : public Stream {
 public:
  explicit DirectStream(const Parts& parts);

  std::future<void> prepare_device() override;

 private:
  void progress(Batch& batch, bool about_to_close) override;
  Nanos notice() const override;
  bool can_finish_here() const override;
  MadeFrame& make_frame(const Slice& slice, std::span<const GyroSamples> gyros) override;

  DirectPipeline pipeline_;
  HostDevice host_;
  Workspace host_space_{host_};
  OnDevice<Workspace> device_space_;
  bool has_been_on_a_device_ = false;
};

}  // namespace lidard
