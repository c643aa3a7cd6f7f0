#include "kernels/host_device.hpp"

#include <sys/mman.h>

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <cstring>
#include <vector>

#include "kernels/pages.hpp"

namespace lidard {
namespace {

constexpr double least_shared_ns = 100'000;  // Waking another core takes about half of this.
constexpr std::uint32_t parts_per_core = 4;  // So that a core that is held up delays little.

struct OwnedBuffer final : Buffer {
  explicit OwnedBuffer(Pages owned) : Buffer(owned.bytes()), pages(std::move(owned)) {}
  Pages pages;
};

void copy_unless_same(std::span<const std::byte> from, std::span<std::byte> to) {
  if (from.data() != to.data()) {
    std::ranges::copy(from, to.begin());
  }
}

/// Cuts the pass into parts, which the cores share. A compaction first counts each part, which
/// tells the next one where its items go.
kernel::Tally run_shared(const kernel::HostKernel& kernel, const void* job, kernel::Memory memory,
                         kernel::Pass pass, std::uint32_t cores) {
  const std::uint64_t rows = pass.end_row - pass.first_row;
  std::vector<kernel::Tally> tallies(std::min(rows, std::uint64_t{cores} * parts_per_core));
  const auto run_parts = [&](kernel::HostKernel::Function function) {
    tbb::parallel_for(std::size_t{0}, tallies.size(), [&](std::size_t part) {
      const auto start_of = [&](std::size_t index) {
        return pass.first_row + static_cast<kernel::uint>(rows * index / tallies.size());
      };
      tallies[part] =
          function(job, memory, {start_of(part), start_of(part + 1), tallies[part].end_output});
    });
  };
  kernel::Tally total{pass.first_output, 0};
  if (kernel.count) {
    run_parts(kernel.count);
    for (kernel::Tally& part : tallies) {
      total.end_output += std::exchange(part.end_output, total.end_output);
      total.dropped += part.dropped;
    }
  }
  run_parts(kernel.run);
  return total;
}

}  // namespace

std::unique_ptr<Device> HostDevice::twin() const {
  return std::make_unique<HostDevice>(cores_, sharing_);
}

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

void HostDevice::fill(Buffer& buffer, std::size_t offset, std::size_t bytes, std::uint8_t value) {
  const Nanos start = steady_now();
  std::memset(buffer.memory().subspan(offset, bytes).data(), value, bytes);
  times_[stage_] += steady_now() - start;
}

/// A kernel's first runs are slow for its page faults, so they start no threads. Then the two
/// builds take turns for a while. After that the slower one gets a rare turn, since the machine's
/// load may change, unless it is one core alone and far behind.
bool HostDevice::Record::should_share(kernel::uint items) {
  if (alone_ns * items < least_shared_ns) {
    return false;
  }
  if (++long_runs <= 8) {
    return long_runs > 2 && long_runs % 2 == 1;
  }
  const bool tries_the_other = long_runs % 128 == 0 && shared_ns > 0.7 * alone_ns;
  return (shared_ns < 0.9 * alone_ns) != tries_the_other;
}

kernel::Tally HostDevice::run(std::string_view kernel, const Arguments& arguments,
                              kernel::Pass pass) {
  auto found = records_.find(kernel);
  if (found == records_.end()) {
    found = records_
                .emplace(kernel, Record{kernel::host_kernel(kernel, false),
                                        kernel::host_kernel(kernel, true)})
                .first;
  }
  Record& record = found->second;
  const kernel::Memory memory{reinterpret_cast<kernel::uchar*>(arguments.in.memory().data()),
                              reinterpret_cast<kernel::uchar*>(arguments.out.memory().data())};
  const kernel::uint items = pass.end_row - pass.first_row;
  const bool shares =
      cores_ > 1 && items > 1 && (sharing_ == Sharing::always || record.should_share(items));
  const Nanos start = steady_now();
  const kernel::Tally tally =
      shares ? run_shared(record.shared, arguments.job.data(), memory, pass, cores_)
             : record.alone.run(arguments.job.data(), memory, pass);
  const Nanos time = steady_now() - start;
  times_[stage_] += time;
  // A run that was held up raises the estimate only a little.
  const double each_ns = static_cast<double>(time.count()) / std::max(items, 1U);
  double& estimate = shares ? record.shared_ns : record.alone_ns;
  estimate = estimate == 0 ? each_ns : std::min(each_ns, estimate * 1.1);
  return tally;
}

void HostDevice::run_map(std::string_view kernel, const Arguments& arguments, kernel::uint items) {
  run(kernel, arguments, {0, items});
}

void HostDevice::run_compaction(std::string_view kernel, const Arguments& arguments,
                                kernel::Pass pass) {
  put_packed(&arguments.out.memory()[pass.tally_at], run(kernel, arguments, pass));
}

std::unique_ptr<Device> make_host_device() {
#ifdef __SANITIZE_THREAD__  // It cannot see how TBB orders its threads. Oclgrind checks the
                            // kernels.
  return std::make_unique<HostDevice>();
#else
  return std::make_unique<HostDevice>(tbb::info::default_concurrency());
#endif
}

}  // namespace lidard
