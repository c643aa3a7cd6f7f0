#include <fmt/core.h>

#include "kernels/device.hpp"

namespace lidard {
namespace {

class HostDevice final : public Device {
 public:
  const std::string& name() const override { return name_; }
  bool is_host() const override { return true; }

  std::unique_ptr<Buffer> share(std::span<std::byte> memory) override {
    return std::make_unique<Buffer>(memory);
  }

  void begin(bool /*timed*/) override { times_ = {}; }
  void upload(Buffer& /*buffer*/, std::size_t /*bytes*/) override {}
  void download(Buffer& /*buffer*/, std::size_t /*offset*/, std::size_t /*bytes*/) override {}
  StageTimes wait() override { return times_; }

 private:
  void run_compaction(const Compaction<void>& compaction, kernel::Pass pass,
                      std::span<const std::byte> job, Buffer& input, Buffer& output) override {
    const Nanos start = steady_now();
    compaction.on_host(pass, job.data(), reinterpret_cast<kernel::uchar*>(input.memory().data()),
                       reinterpret_cast<kernel::uchar*>(output.memory().data()));
    times_.collate += steady_now() - start;
  }

  std::string name_ = "host";
  StageTimes times_;
};

}  // namespace

std::unique_ptr<Device> make_host_device() { return std::make_unique<HostDevice>(); }

std::string to_string(const StageTimes& times) {
  const auto us = [](Nanos time) { return to_seconds(time) * 1e6; };
  return fmt::format("upload {:.0f}, compact {:.0f}, collate {:.0f}, download {:.0f} µs",
                     us(times.upload), us(times.compact), us(times.collate), us(times.download));
}

}  // namespace lidard
