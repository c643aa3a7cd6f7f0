#pragma once

#include "kernels/device.hpp"

namespace lidard {

/// Runs the kernels' C++ build on the calling thread.
class HostDevice : public Device {
 public:
  const std::string& name() const override { return name_; }
  bool is_host() const override { return true; }
  std::uint32_t lanes() const override;

  std::unique_ptr<Buffer> share(std::span<std::byte> memory) override;
  std::unique_ptr<Buffer> allocate(std::size_t bytes) override;

  void begin(bool /*timed*/) override { times_ = {}; }
  void wait() override {}
  void write(Buffer& buffer, std::size_t offset, std::span<const std::byte> from) override;
  void read(Buffer& buffer, std::size_t offset, std::span<std::byte> to) override;
  void fill(Buffer& buffer, std::size_t offset, std::size_t bytes, std::uint8_t value) override;

 protected:
  void run_map(const Map<void>& kernel, const Arguments& arguments, kernel::uint items) override;
  void run_compaction(const Compaction<void>& kernel, const Arguments& arguments,
                      kernel::Pass pass) override;

 private:
  template <class Step>
  void timed(const Step& step);

  std::string name_ = "host";
};

std::unique_ptr<Device> make_host_device();

}  // namespace lidard
