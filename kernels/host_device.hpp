#pragma once

#include <map>

#include "kernels/device.hpp"
#include "kernels/host_kernels.hpp"

namespace lidard {

/// Runs the kernels' C++ build on the calling thread, which other cores may help. The results do
/// not depend on how many do.
class HostDevice : public Device {
 public:
  /// Atomic operations and a second pass make some kernels slower on a few cores than on one, and a
  /// busy machine has no cores to spare. So by default each kernel runs the way that was faster.
  enum class Sharing { if_faster, always };

  explicit HostDevice(std::uint32_t cores = 1, Sharing sharing = Sharing::if_faster)
      : cores_(cores), sharing_(sharing) {}

  const std::string& name() const override { return name_; }
  bool is_host() const override { return true; }
  std::uint32_t lanes() const override { return kernel::host_lanes(); }
  std::uint32_t cores() const override { return cores_; }
  std::unique_ptr<Device> twin() const override;

  std::unique_ptr<Buffer> share(std::span<std::byte> memory) override;
  std::unique_ptr<Buffer> allocate(std::size_t bytes) override;

  void begin(bool /*timed*/) override { times_ = {}; }
  void wait() override {}

  void write(Buffer& buffer, std::size_t offset, std::span<const std::byte> from) override;
  void read(Buffer& buffer, std::size_t offset, std::span<std::byte> to) override;
  void fill(Buffer& buffer, std::size_t offset, std::size_t bytes, std::uint8_t value) override;

 protected:
  void run_map(std::string_view kernel, const Arguments& arguments, kernel::uint items) override;
  void run_compaction(std::string_view kernel, const Arguments& arguments,
                      kernel::Pass pass) override;

 private:
  /// A kernel's two builds, and how long an item has lately taken in each.
  struct Record {
    kernel::HostKernel alone, shared;
    double alone_ns = 0, shared_ns = 0;
    std::uint64_t long_runs = 0;

    bool should_share(kernel::uint items);
  };

  kernel::Tally run(std::string_view kernel, const Arguments& arguments, kernel::Pass pass);

  std::string name_ = "host";
  std::uint32_t cores_;
  Sharing sharing_;
  std::map<std::string, Record, std::less<>> records_;
};

/// With all the cores that this process may use.
std::unique_ptr<Device> make_host_device();

}  // namespace lidard
