#pragma once

#include <bit>
#include <cstring>

namespace lidard {

static_assert(std::endian::native == std::endian::little);

/// Writes the values with no padding, and returns their end. Copying a packed struct instead is
/// several times slower: reading it back whole waits for each of its stores.
template <class Byte, class... Values>
Byte* put_packed(Byte* out, Values... values) {
  ((std::memcpy(out, &values, sizeof(values)), out += sizeof(values)), ...);
  return out;
}

/// Reads a value that need not be aligned.
template <class Value>
[[gnu::always_inline]] inline Value get_packed(const void* bytes) {
  Value value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

}  // namespace lidard
