#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "kernels/types.hpp"
#include "shm_protocol/clock.hpp"

namespace lidard {

/// A kernel file's COMPACTION: it visits rows of up to 128 columns, and emits the kept ones in
/// order.
template <class Job>
struct Compaction {
  const char* name;
  void (*on_host)(kernel::Pass pass, const void* job, const kernel::uchar* input,
                  kernel::uchar* output);
};

namespace kernel {
extern const Compaction<CollateJob> collate;
}

/// Host memory that a device can use. The memory must outlive it.
class Buffer {
 public:
  explicit Buffer(std::span<std::byte> memory) : memory_(memory) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  std::span<std::byte> memory() const { return memory_; }

 private:
  std::span<std::byte> memory_;
};

/// By the device's own clock. The host compacts and collates in one loop, which counts as collate.
struct StageTimes {
  Nanos upload{};
  Nanos compact{};
  Nanos collate{};
  Nanos download{};

  bool operator==(const StageTimes&) const = default;
};

std::string to_string(const StageTimes& times);

/// Runs kernels. Work is a chain: begin, some steps, wait. One thread at a time may use a device.
/// Every call may throw std::runtime_error.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual const std::string& name() const = 0;

  /// The host's steps are done when they return, and cost nothing to start.
  virtual bool is_host() const = 0;

  /// Slow: pins the memory, which should be page-aligned.
  virtual std::unique_ptr<Buffer> share(std::span<std::byte> memory) = 0;

  /// Timing slows a GPU's chain, so callers time only some.
  virtual void begin(bool timed) = 0;
  virtual void upload(Buffer& buffer, std::size_t bytes) = 0;
  virtual void download(Buffer& buffer, std::size_t offset, std::size_t bytes) = 0;
  virtual StageTimes wait() = 0;

  /// The pass must have at least one row.
  template <class Job>
  void compact(const Compaction<Job>& compaction, kernel::Pass pass, const Job& job, Buffer& input,
               Buffer& output) {
    run_compaction({compaction.name, compaction.on_host}, pass, std::as_bytes(std::span(&job, 1)),
                   input, output);
  }

 protected:
  virtual void run_compaction(const Compaction<void>& compaction, kernel::Pass pass,
                              std::span<const std::byte> job, Buffer& input, Buffer& output) = 0;
};

std::unique_ptr<Device> make_host_device();

}  // namespace lidard
