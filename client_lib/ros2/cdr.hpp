#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <string_view>

#include <algorithm>
#include <utility>
#include "shm_protocol/layout.hpp"

namespace lidard::ros2 {

/// A message in little-endian CDR, as ROS 2 sends it. Cyclone's generated serialiser interprets
/// each field of each point, which would cost more than all the rest of the bridge.
class Cdr {
 public:
  Cdr() { put(std::uint32_t{0x0100}); }

  /// Numbers, strings and arrays of numbers.
  template <class... Values>
  void put(const Values&... values) {
    (put_one(values), ...);
  }

  void put_length(std::size_t length) { put_one(static_cast<std::uint32_t>(length)); }

  /// Room for the caller to fill, valid until the next call.
  std::byte* extend(std::size_t bytes) {
    if (size_ + bytes + 4 > capacity_) {
      capacity_ = size_ + bytes + std::max<std::size_t>(size_, 512);
      // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would clear it
      auto grown = std::make_unique_for_overwrite<std::byte[]>(capacity_);
      std::copy_n(bytes_.get(), size_, grown.get());
      bytes_ = std::move(grown);
    }
    std::memset(&bytes_[size_ + bytes], 0, 4);
    return &bytes_[std::exchange(size_, size_ + bytes)];
  }

  /// Padded to whole words.
  std::span<const std::byte> bytes() const { return {bytes_.get(), round_up(size_, 4)}; }

 private:
  template <class Value>
  void put_one(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      // Alignment counts from the end of the first word.
      const std::size_t padding = size_ == 0 ? 0 : round_up(size_ - 4, sizeof(value)) + 4 - size_;
      std::byte* out = extend(padding + sizeof(value));
      std::memset(out, 0, padding);
      std::memcpy(out + padding, &value, sizeof(value));
    } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
      const std::string_view text = value;
      put_length(text.size() + 1);
      std::ranges::copy(std::as_bytes(std::span(text)), extend(text.size()));
      put_one('\0');
    } else {
      for (const auto& each : value) {
        put_one(each);
      }
    }
  }

  std::unique_ptr<std::byte[]> bytes_;  // NOLINT(modernize-avoid-c-arrays)
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

using Message = std::shared_ptr<const Cdr>;

}  // namespace lidard::ros2
