#include "daemon/assembly/batch.hpp"

#include <algorithm>

namespace lidard {

FrameLimits FrameLimits::for_rates(std::uint32_t datagrams_per_s, std::uint32_t returns_per_s,
                                   Nanos period) {
  const double seconds = to_seconds(period) * 1.02;
  return {static_cast<std::uint32_t>(datagrams_per_s * seconds) + 3,
          static_cast<std::uint32_t>(returns_per_s * seconds) + 300};
}

Batch::Batch(FrameLimits limits)
    : limits_(limits),
      samples_at_(round_up(limits.datagrams * sizeof(kernel::Slot), 64)),
      pages_(samples_at_ + limits.datagrams * stride) {}

std::optional<std::uint32_t> Batch::insert(const Datagram& datagram, std::uint32_t time_ns) {
  if (count_ == limits_.datagrams || returns_ + datagram.slot.records > limits_.returns) {
    return std::nullopt;
  }
  kernel::Slot slot = datagram.slot;
  slot.samples_at = static_cast<std::uint32_t>(used_bytes());
  slot.time_ns = time_ns;
  ++stored_;
  generation_ = datagram.generation;
  std::memcpy(pages_.at<std::byte>(slot.samples_at), datagram.samples.data(),
              datagram.samples.size());

  auto* table = pages_.at<kernel::Slot>(0);
  std::uint32_t place = count_++;
  for (; place > 0 && table[place - 1].time_ns > time_ns; --place) {
    table[place] = table[place - 1];
  }
  table[place] = slot;
  returns_ += slot.records;
  return place;
}

BatchPool::BatchPool(FrameLimits limits) : limits_(limits) {
  for (int i = 0; i < 3; ++i) {
    batches_.emplace_back(limits);
  }
}

BatchPool::Handle BatchPool::take() {
  const auto free = std::ranges::find_if(
      batches_, [](const Batch& batch) { return !batch.taken_.load(std::memory_order_acquire); });
  Batch& batch = free == batches_.end() ? batches_.emplace_back(limits_) : *free;
  batch.taken_.store(true, std::memory_order_relaxed);
  batch.count_ = 0;
  batch.stored_ = 0;
  batch.returns_ = 0;
  batch.settled = 0;
  batch.header = {};
  return Handle(&batch);
}

}  // namespace lidard
