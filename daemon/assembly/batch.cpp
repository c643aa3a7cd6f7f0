#include "daemon/assembly/batch.hpp"

#include <algorithm>
#include <cstring>

namespace lidard {
namespace {

constexpr std::size_t usual_batches = 3;
constexpr std::uint64_t turns_to_keep_a_spare = 32;

/// Each datagram has slack of its own, since the next may be written while a kernel reads this one.
std::size_t packed_size(std::size_t sample_bytes) {
  return round_up(sample_bytes + kernel::sample_slack, 16);
}

}  // namespace

FrameLimits FrameLimits::of(const SensorLimits& sensor, Nanos period) {
  const double seconds = to_seconds(period) * 1.02;
  return {static_cast<std::uint32_t>(sensor.datagrams_per_s * seconds) + 3,
          static_cast<std::uint32_t>(sensor.returns_per_s * seconds) + 3 * sensor.returns};
}

Batch::Batch(const SensorLimits& sensor, Nanos period)
    : limits_(FrameLimits::of(sensor, period)),
      max_rows_(std::size_t{limits_.datagrams} * sensor.rows),
      samples_at_(round_up(max_rows_ * sizeof(kernel::Row), 64)),
      pages_(std::make_shared<Pages>(samples_at_ +
                                     limits_.datagrams * packed_size(sensor.sample_bytes))) {
  entries_.reserve(limits_.datagrams);
}

void Batch::clear() {
  entries_.clear();
  rows_ = returns_ = settled = 0;
  used_bytes_ = samples_at_;
  info = {};
}

std::optional<std::uint32_t> Batch::insert(const Datagram& datagram, std::uint32_t time_ns) {
  const std::size_t end = used_bytes_ + packed_size(datagram.samples.size());
  if (entries_.size() == limits_.datagrams || rows_ + datagram.rows > max_rows_ ||
      returns_ + datagram.returns() > limits_.returns || end > pages_->bytes().size()) {
    return std::nullopt;
  }
  std::memcpy(pages_->at<std::byte>(used_bytes_), datagram.samples.data(), datagram.samples.size());

  auto place = entries_.end();
  for (; place != entries_.begin() && place[-1].time_ns > time_ns; --place) {
    place[-1].first_row += datagram.rows;
    place[-1].end_row += datagram.rows;
  }
  const std::uint32_t first_row = place == entries_.begin() ? 0 : place[-1].end_row;
  place = entries_.insert(
      place, {time_ns, datagram.counter, static_cast<std::uint32_t>(datagram.duration.count()),
              static_cast<std::uint32_t>(datagram.last_firing.count()), first_row,
              first_row + datagram.rows});

  auto* const table = pages_->at<kernel::Row>(0);
  std::copy_backward(table + first_row, table + rows_, table + rows_ + datagram.rows);
  for (std::uint32_t index = 0; index < datagram.rows; ++index) {
    kernel::Row& row = table[first_row + index] = datagram.row;
    row.samples_at = static_cast<std::uint32_t>(used_bytes_) + index * datagram.row_bytes;
    row.time_ns = time_ns;
    row.index = index;
  }
  used_bytes_ = end;
  rows_ += datagram.rows;
  returns_ += datagram.returns();
  decoding_ = datagram.decoding;
  return static_cast<std::uint32_t>(place - entries_.begin());
}

BatchPool::BatchPool(const SensorLimits& sensor, Nanos period) : sensor_(sensor), period_(period) {
  while (batches_.size() < usual_batches) {
    batches_.push_back(std::make_unique<Batch>(sensor, period));
  }
}

BatchPool::Handle BatchPool::take() {
  const auto is_free = [](const std::unique_ptr<Batch>& batch) {
    return !batch->taken_.load(std::memory_order_acquire);
  };
  ++turn_;
  while (batches_.size() > usual_batches && is_free(batches_.back()) &&
         turn_ - batches_.back()->last_turn_ > turns_to_keep_a_spare) {
    batches_.pop_back();
  }
  const auto free = std::ranges::find_if(batches_, is_free);
  Batch& batch = free == batches_.end()
                     ? *batches_.emplace_back(std::make_unique<Batch>(sensor_, period_))
                     : **free;
  batch.taken_.store(true, std::memory_order_relaxed);
  batch.last_turn_ = turn_;
  batch.clear();
  return Handle(&batch);
}

}  // namespace lidard
