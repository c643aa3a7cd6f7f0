#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "kernels/stage_times.hpp"
#include "kernels/types.hpp"

namespace lidard {

/// A kernel file's MAP: it runs independent items, in any order.
template <class Job>
struct Map {
  std::string_view name;
};

/// A kernel file's COMPACTION: it judges rows of up to 128 columns, and emits the kept ones in
/// order.
template <class Job>
struct Compaction {
  std::string_view name;
};

/// Memory that a device can use.
class Buffer {
 public:
  explicit Buffer(std::span<std::byte> memory) : memory_(memory) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  /// Empty if only the device has it.
  std::span<std::byte> memory() const { return memory_; }

 private:
  std::span<std::byte> memory_;
};

/// Runs kernels. Work is a chain: `begin`, then steps, which run in order and are sure to be done
/// after a `wait`. One thread at a time may use a device. Every call may throw.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual const std::string& name() const = 0;

  /// The host's steps are done when they return, and cost nothing to start.
  virtual bool is_host() const = 0;

  /// Pixels in a strip of the image kernels, as they were compiled for this device.
  virtual std::uint32_t lanes() const = 0;

  /// The cores that one step may use, on the host.
  virtual std::uint32_t cores() const { return 1; }

  /// Another way to the same hardware, with a queue of its own, for another thread. Unlike the
  /// other calls, any thread may make this one at any time.
  virtual std::unique_ptr<Device> twin() const = 0;

  /// Both are slow. Shared memory gets pinned; it should be page-aligned, and must outlive its
  /// buffer.
  virtual std::unique_ptr<Buffer> share(std::span<std::byte> memory) = 0;
  virtual std::unique_ptr<Buffer> allocate(std::size_t bytes) = 0;

  /// Timing slows a GPU's chain, so callers time only some.
  virtual void begin(bool timed) = 0;
  virtual void wait() = 0;

  /// The kernels and fills that follow count toward the stage of this name, which is a literal.
  void enter(std::string_view stage) { stage_ = stage; }
  /// Of the steps since `begin` that have been waited for.
  const StageTimes& times() const { return times_; }

  /// The host's side must stay as it is until the next `wait`.
  virtual void write(Buffer& buffer, std::size_t offset, std::span<const std::byte> from) = 0;
  virtual void read(Buffer& buffer, std::size_t offset, std::span<std::byte> to) = 0;

  /// Between a shared buffer and its own memory.
  void upload(Buffer& buffer, std::size_t bytes) { write(buffer, 0, buffer.memory().first(bytes)); }
  void download(Buffer& buffer, std::size_t offset, std::size_t bytes) {
    read(buffer, offset, buffer.memory().subspan(offset, bytes));
  }

  /// The offset and the size are multiples of 4.
  virtual void fill(Buffer& buffer, std::size_t offset, std::size_t bytes, std::uint8_t value) = 0;

  template <class Job>
  void map(const Map<Job>& kernel, const Job& job, Buffer& in, Buffer& out, kernel::uint items) {
    static_assert(sizeof(Job) <= max_job_bytes);
    if (items > 0) {
      run_map(kernel.name, {std::as_bytes(std::span(&job, 1)), in, out}, items);
    }
  }

  template <class Job>
  void compact(const Compaction<Job>& kernel, const Job& job, Buffer& in, Buffer& out,
               kernel::Pass pass) {
    static_assert(sizeof(Job) <= max_job_bytes);
    run_compaction(kernel.name, {std::as_bytes(std::span(&job, 1)), in, out}, pass);
  }

 protected:
  /// OpenCL promises 1024 bytes for all of a kernel's arguments.
  static constexpr std::size_t max_job_bytes = 1024 - 64;

  struct Arguments {
    std::span<const std::byte> job;
    Buffer& in;
    Buffer& out;
  };

  virtual void run_map(std::string_view kernel, const Arguments& arguments, kernel::uint items) = 0;
  virtual void run_compaction(std::string_view kernel, const Arguments& arguments,
                              kernel::Pass pass) = 0;

  std::string_view stage_ = "collate";
  StageTimes times_;
};

}  // namespace lidard
