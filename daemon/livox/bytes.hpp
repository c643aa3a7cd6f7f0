// Packed little-endian fields.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace lidard {

static_assert(std::endian::native == std::endian::little);

using Bytes = std::vector<std::uint8_t>;
using ByteSpan = std::span<const std::uint8_t>;

/// The caller has checked the length.
template <class Value>
Value load(ByteSpan bytes, std::size_t offset) {
  Value value;
  std::memcpy(&value, bytes.subspan(offset, sizeof(value)).data(), sizeof(value));
  return value;
}

/// Not inlined, because GCC then sees overruns in the vector's growth that cannot happen.
[[gnu::noinline]] inline void append_bytes(Bytes& bytes, ByteSpan more) {
  bytes.insert(bytes.end(), more.begin(), more.end());
}

template <class... Values>
void append(Bytes& bytes, const Values&... values) {
  std::array<std::uint8_t, (sizeof(values) + ...)> packed;
  std::size_t at = 0;
  ((std::memcpy(&packed[at], &values, sizeof(values)), at += sizeof(values)), ...);
  append_bytes(bytes, packed);
}

template <class... Values>
Bytes pack(const Values&... values) {
  Bytes bytes;
  append(bytes, values...);
  return bytes;
}

}  // namespace lidard
