#include "kernels/host_device.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "kernels/kernels.hpp"
#include "kernels/pages.hpp"

namespace lidard {
namespace {

struct OwnedBuffer final : Buffer {
  explicit OwnedBuffer(Pages owned) : Buffer(owned.bytes()), pages(std::move(owned)) {}

  Pages pages;
};

kernel::Memory memory_of(const Buffer& in, const Buffer& out) {
  return {reinterpret_cast<kernel::uchar*>(in.memory().data()),
          reinterpret_cast<kernel::uchar*>(out.memory().data())};
}

void copy_unless_same(std::span<const std::byte> from, std::span<std::byte> to) {
  if (from.data() != to.data()) {
    std::ranges::copy(from, to.begin());
  }
}

}  // namespace

std::uint32_t HostDevice::lanes() const { return kernel::host_lanes(); }

std::unique_ptr<Buffer> HostDevice::share(std::span<std::byte> memory) {
  return std::make_unique<Buffer>(memory);
}

std::unique_ptr<Buffer> HostDevice::allocate(std::size_t bytes) {
  Pages pages(bytes);
  // Hash tables and grids are read all over, and with small pages most of that time is TLB misses.
  ::madvise(pages.bytes().data(), pages.bytes().size(), MADV_HUGEPAGE);
  return std::make_unique<OwnedBuffer>(std::move(pages));
}

void HostDevice::write(Buffer& buffer, std::size_t offset, std::span<const std::byte> from) {
  copy_unless_same(from, buffer.memory().subspan(offset, from.size()));
}

void HostDevice::read(Buffer& buffer, std::size_t offset, std::span<std::byte> to) {
  copy_unless_same(buffer.memory().subspan(offset, to.size()), to);
}

template <class Step>
void HostDevice::timed(const Step& step) {
  const Nanos start = steady_now();
  step();
  times_[stage_] += steady_now() - start;
}

void HostDevice::fill(Buffer& buffer, std::size_t offset, std::size_t bytes, std::uint8_t value) {
  timed([&] { std::memset(buffer.memory().subspan(offset, bytes).data(), value, bytes); });
}

void HostDevice::run_map(const Map<void>& kernel, const Arguments& arguments, kernel::uint items) {
  timed(
      [&] { kernel.on_host(arguments.job.data(), memory_of(arguments.in, arguments.out), items); });
}

void HostDevice::run_compaction(const Compaction<void>& kernel, const Arguments& arguments,
                                kernel::Pass pass) {
  timed(
      [&] { kernel.on_host(arguments.job.data(), memory_of(arguments.in, arguments.out), pass); });
}

std::unique_ptr<Device> make_host_device() { return std::make_unique<HostDevice>(); }

}  // namespace lidard
