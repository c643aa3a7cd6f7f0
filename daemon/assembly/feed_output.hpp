#pragma once

#include "daemon/assembly/assembler.hpp"

namespace lidard {

struct ImuReading {
  FrameInfo info;
  ImuSample sample;
  const Model* model;  ///< Null if unknown.
  std::uint32_t run;   ///< As in a Placement.
};

class ImuOutput {
 public:
  ImuOutput() = default;
  ImuOutput(const ImuOutput&) = delete;
  ImuOutput& operator=(const ImuOutput&) = delete;
  virtual ~ImuOutput() = default;

  virtual void imu(const ImuReading& reading) = 0;

  /// Whether anyone needs samples before the next points are drained. It may make a system call.
  virtual bool look_for_readers() { return false; }
};

/// One sensor's way into one point stream.
class FeedOutput : public ImuOutput {
 public:
  virtual AssemblyRules rules() const = 0;
  /// Whether its periods are cut by the host's clock instead of the sensor's.
  virtual bool is_on_host_time() const = 0;
  virtual BatchPool& pool() = 0;
  virtual Counters& counters() = 0;

  virtual void frame(BatchPool::Handle batch) = 0;

  /// No frame before this one will come. Returns when to call again, or `never`.
  virtual Nanos await(std::int64_t index, Nanos now) = 0;

  /// See Merger.
  virtual void expect_newcomer(Nanos until) = 0;

  /// The next frame so far, for work that can be done before it closes.
  virtual void progress(Batch& batch, bool about_to_close) = 0;

  /// How long before a frame's last datagram `progress` should say so.
  virtual Nanos notice() const = 0;
};

}  // namespace lidard
