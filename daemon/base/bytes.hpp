// Packed little-endian fields.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "shm_protocol/packed.hpp"

namespace lidard {

using Bytes = std::vector<std::uint8_t>;
using ByteSpan = std::span<const std::uint8_t>;

/// The caller has checked the length.
template <class Value>
Value load(ByteSpan bytes, std::size_t offset) {
  return get_packed<Value>(bytes.subspan(offset, sizeof(Value)).data());
}

/// Not inlined, because GCC then sees overruns in the vector's growth that cannot happen.
[[gnu::noinline]] inline void append_bytes(Bytes& bytes, ByteSpan more) {
  bytes.insert(bytes.end(), more.begin(), more.end());
}

template <class... Values>
void append(Bytes& bytes, const Values&... values) {
  std::array<std::uint8_t, (sizeof(values) + ...)> packed;
  put_packed(packed.data(), values...);
  append_bytes(bytes, packed);
}

template <class... Values>
Bytes pack(const Values&... values) {
  Bytes bytes;
  append(bytes, values...);
  return bytes;
}

}  // namespace lidard
