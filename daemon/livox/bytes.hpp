// Packed little-endian fields.
#pragma once

#include <algorithm>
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

template <class... Values>
void append(Bytes& bytes, const Values&... values) {
  std::size_t at = bytes.size();
  bytes.resize(at + (sizeof(values) + ...));
  ((std::memcpy(&bytes[at], &values, sizeof(values)), at += sizeof(values)), ...);
}

inline void append_bytes(Bytes& bytes, ByteSpan more) {
  const std::size_t at = bytes.size();
  bytes.resize(at + more.size());
  std::ranges::copy(more, bytes.data() + at);
}

template <class... Values>
Bytes pack(const Values&... values) {
  Bytes bytes;
  append(bytes, values...);
  return bytes;
}

}  // namespace lidard
